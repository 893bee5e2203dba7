// Making elements. Text only ever becomes text nodes, so no name can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} [attributes]
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, ...children) {
	const element = document.createElement(tag);

	for (const [name, value] of Object.entries(attributes))
		if (value !== undefined) element.setAttribute(name, String(value));
	element.append(...children);
	return element;
}

/**
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 */
export function byId(id) {
	return /** @type {Type} */ (document.getElementById(id));
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Record<string, string | boolean>} [attributes]
 */
export function makeButton(label, action, attributes = {}) {
	const button = make('button', { type: 'button', ...attributes }, label);

	button.addEventListener('click', action);
	return button;
}

/**
 * Shades part of a cell's background.
 * @param {HTMLElement} cell
 * @param {number} share From -1 to 1
 * @param {boolean} signed
 */
export function addBar(cell, share, signed) {
	cell.classList.add('bar');
	if (signed) cell.classList.add(share < 0 ? 'loss' : 'gain');
	cell.style.setProperty('--part', `${Math.min(Math.abs(share) || 0, 1) * 100}%`);
	return cell;
}

/**
 * Clears a canvas, and gives it the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
	context.textBaseline = 'middle';
	return context;
}

/**
 * Handles keys, by their `key`, unless they belong to the browser or to a field of text.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
	element.addEventListener('keydown', (event) => {
		const inField = /** @type {Element} */ (event.target).closest('[type=search], dialog');

		if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
		if (!Object.hasOwn(actions, event.key) || (inField && event.target !== element)) return;
		event.preventDefault();
		actions[event.key](event);
	});
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
	return Math.max(least, Math.min(value, most));
}
