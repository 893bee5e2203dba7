// The flame graph: what is in its window, and what the pointer and the keys do there.

import { layOutBoxes } from './boxes.js';
import { byId, clamp, freshContext, onKeys } from './dom.js';
import {
	briefFigure,
	fullFigure,
	functionNotes,
	headline,
	verdictText,
	totalFigure,
	wholeFigure,
} from './figures.js';
import { percentText, plural } from './format.js';
import { remember } from './model.js';
import { FRAME_HEIGHT, FlamePainter } from './paint.js';
import { ROWS, isSigned } from './sum.js';
import { hideTooltip, showTooltip } from './tooltip.js';
import { matchingFrames } from './tour.js';
/** @import { Box } from './boxes.js' */
/** @import { Branch } from './branch.js' */
/** @import { Model } from './model.js' */
/** @import { Store } from './state.js' */

/** How many rows are laid out beyond the window, at least. Scrolling brings more. */
const ROWS_AHEAD = 300;
const RESHAPING = /** @type {const} */ ([
	'focus',
	'callers',
	'inverted',
	'fold',
	'inlines',
	'view',
]);
const TRUNK_SHARE = 0.8;
/** In pixels: a match that is narrower than the first is zoomed to at least the second. */
const NARROWEST_MATCH = 4;
const ZOOMED_MATCH = 120;

/**
 * A frame's figures, each by what it really is.
 * @param {Model} model
 * @param {Branch} branch
 */
function frameFigures({ tally, root, inverted }, branch) {
	const { functions, hasCallers } = tally.data;
	const { total, self, fn } = branch;
	const isJudged = tally.total && total[ROWS] === tally.whole[ROWS];
	const figure = isJudged ? wholeFigure(tally) : totalFigure(tally, total);

	if (branch.isSelf) return [['Self', fullFigure(tally, total)]];
	if (inverted && branch.depth) {
		const { label } = functions[root.fn || branch.path[0]];

		return [[`${root.fn ? 'Total' : 'Self'} of ${label}, by this path`, figure]];
	}
	if (!self || functions[fn].image === undefined) return [['Total', figure]];
	const own = ['Self', fullFigure(tally, self)];

	if (hasCallers) return [['Total', figure], own];
	return self[ROWS] === total[ROWS] ? [own] : [own, ['With inlined calls', figure]];
}

export class Flame {
	#pane = byId('flame');
	/** @type {HTMLCanvasElement} */
	#canvas = byId('flame-canvas');
	/** @type {Box[][]} */
	#rows = [];
	#boxesOf = remember(layOutBoxes);
	#matchesOf = remember(matchingFrames);
	/** @type {{base: Branch, zoom: Branch} | undefined} The user's zoom, and that of a match */
	#tour;
	/** @type {Branch | undefined} Where the keys are */
	#cursor;
	/** @type {{x: number, y: number, moved: boolean} | undefined} */
	#drag;

	/**
	 * @param {Store} store
	 * @param {Model} model
	 */
	constructor(store, model) {
		this.store = store;
		this.model = model;
		new ResizeObserver(() => this.#draw()).observe(this.#pane);
		this.#pane.addEventListener('scroll', () => this.#draw());
		this.#listenToPointer();
		byId('rows-above').addEventListener('click', () => this.#scroll(-this.#pane.scrollTop));
		byId('rows-below').addEventListener('click', () =>
			this.#scroll(this.#pane.clientHeight - 3 * FRAME_HEIGHT),
		);
		onKeys(this.#pane, {
			ArrowUp: () => this.#moveTo(this.#here.parent),
			ArrowDown: () => this.#moveTo(this.#here.children.find((child) => child.width > 0)),
			ArrowLeft: () => this.#moveSideways(-1),
			ArrowRight: () => this.#moveSideways(1),
			Home: () => this.#moveTo(this.model.zoom),
			Enter: () => this.#zoomTo(this.#here),
			Backspace: () => this.#zoomTo(this.model.zoom.parent ?? this.model.root),
			'+': () => this.#magnify(0.5, this.#cursorX),
			'=': () => this.#magnify(0.5, this.#cursorX),
			'-': () => this.#magnify(2, this.#cursorX),
		});
	}

	/**
	 * For a button, which may then hide.
	 * @param {number} pixels
	 */
	#scroll(pixels) {
		this.#pane.focus();
		this.#pane.scrollTop += pixels;
	}

	#listenToPointer() {
		const canvas = this.#canvas;

		canvas.addEventListener('pointerdown', (event) => {
			this.#drag = { x: event.clientX, y: event.clientY, moved: false };
		});
		canvas.addEventListener('pointermove', (event) => {
			if (!(event.buttons === 1 && this.#follow(event))) this.#describe(event);
		});
		canvas.addEventListener('pointerleave', hideTooltip);
		canvas.addEventListener('click', (event) => this.#click(event));
		canvas.addEventListener(
			'wheel',
			(event) => {
				if (event.ctrlKey || event.metaKey)
					this.#magnify(2 ** (clamp(event.deltaY, -60, 60) / 100), event.offsetX);
				else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#pan(event.deltaX);
				else return;
				event.preventDefault();
			},
			{ passive: false },
		);
	}

	/** @param {Model} model */
	show(model) {
		const last = this.model;

		this.model = model;
		if (
			model.root !== last.root ||
			model.matches !== last.matches ||
			this.#cursor?.fn !== model.state.fn
		)
			this.#cursor = undefined;
		this.#draw();

		// Another time or thread leaves the window where it is.
		const [now, before] = [model.state, last.state];
		if (RESHAPING.some((key) => now[key] !== before[key])) this.skipTrunk();
		else if (now.zoom !== before.zoom && model.zoom !== last.zoom) this.#revealZoom();
		else if (model.matches !== last.matches) this.#revealMatch();
	}

	/** The height that shows all of the graph. */
	get extent() {
		return this.#rows.length * FRAME_HEIGHT;
	}

	/** Frames that nearly all samples share say little, so they may not fill the window. */
	skipTrunk() {
		const { zoom } = this.model;
		let fork = zoom;

		while (fork.children[0]?.width > TRUNK_SHARE * zoom.width) fork = fork.children[0];
		this.#layOut(fork.depth);
		const top = fork.depth * FRAME_HEIGHT;
		this.#pane.scrollTop = top > this.#pane.clientHeight / 2 ? top - 3 * FRAME_HEIGHT : 0;
		this.#draw();
	}

	/** A frame that is low in the window would have no room for what the zoom brings out. */
	#revealZoom() {
		const { zoom } = this.model;
		const pane = this.#pane;
		const top = zoom.depth * FRAME_HEIGHT;

		if (!zoom.depth) this.skipTrunk();
		this.#layOut(zoom.depth);
		if (zoom.depth && (top < pane.scrollTop || top > pane.scrollTop + pane.clientHeight / 2))
			pane.scrollTop = top - 2 * FRAME_HEIGHT;
		this.#draw();
	}

	#revealMatch() {
		const [widest] = this.#drawnMatches;

		if (widest) this.#reveal(widest);
	}

	/** The widest first. */
	get #drawnMatches() {
		return this.#rows
			.flat()
			.filter((box) => !box.isCrowd && this.model.matches?.has[box.branch.fn])
			.map((box) => box.branch)
			.sort((a, b) => b.width - a.width);
	}

	get #isMagnified() {
		return this.model.lens[1] < 1;
	}

	get isZoomed() {
		return this.model.zoom.depth > 0 || this.#isMagnified;
	}

	/**
	 * Moves the cursor to the next of the frames that the search matches: those of the user's
	 * zoom, or if it has none, of the whole graph.
	 * @param {number} step
	 */
	nextMatch(step) {
		const { matches, root, zoom } = this.model;

		if (!matches) return;
		let base = this.#tour?.zoom === zoom ? this.#tour.base : zoom;
		if (!this.#matchesOf(base, matches).length) base = root;
		const found = this.#matchesOf(base, matches);
		const at = this.#cursor ? found.indexOf(this.#cursor) : -1;
		const next = found.at(at < 0 ? Math.min(step, 0) : (at + step) % found.length);

		if (!next) return;
		if (this.#pane.clientWidth) {
			this.#makeRoom(next, base);
			this.#moveTo(next, 'match');
		} else {
			this.#cursor = next;
			this.store.go({ fn: next.fn }, 'match');
		}
		this.#tour = { base, zoom: this.model.zoom };
	}

	/**
	 * Zooms no further in from `base` than it takes to see a frame.
	 * @param {Branch} branch
	 * @param {Branch} base
	 */
	#makeRoom(branch, base) {
		const pixelsIn = (/** @type {Branch} */ { width }) =>
			(this.#pane.clientWidth * branch.width) / width;
		let zoom = pixelsIn(base) < NARROWEST_MATCH ? branch : base;

		if (this.#isMagnified && this.#drawnMatches.includes(branch)) return;
		while (zoom !== base && zoom.parent && pixelsIn(zoom.parent) >= ZOOMED_MATCH)
			zoom = zoom.parent;
		this.store.go({ zoom: zoom.path }, 'match');
	}

	/** Without a cursor: the function that was chosen or found elsewhere, or else the top of the window. */
	get #here() {
		const { zoom, root, state, matches, fn } = this.model;
		const topmost = this.#rows[Math.ceil(this.#pane.scrollTop / FRAME_HEIGHT)]?.[0].branch;

		if (this.#cursor) return this.#cursor;
		if (state.fn ? fn !== zoom.fn : matches) {
			const has = Uint8Array.from(
				zoom.shape.tally.data.functions,
				(_, each) => +(each === fn),
			);
			const [widest] = [...matchingFrames(zoom, { has }), ...matchingFrames(root, { has })];

			if (widest) return widest;
		}
		return topmost?.depth > zoom.depth ? topmost : zoom;
	}

	get #cursorX() {
		const here = this.#here;
		const box = this.#rows[here.depth]?.find((each) => each.branch === here);

		return box ? (box.left + box.right) / 2 : 0;
	}

	/** @param {number} depth A row that must be among them */
	#layOut(depth) {
		const { scrollTop, clientWidth, clientHeight } = this.#pane;
		const last = Math.max((scrollTop + clientHeight) / FRAME_HEIGHT, depth);
		const rows = (Math.ceil(last / ROWS_AHEAD) + 1) * ROWS_AHEAD;

		this.#rows = this.#boxesOf(this.model.zoom, this.model.lens, clientWidth, rows);
		byId('flame-extent').style.height = `${this.extent}px`;
		// The canvas itself would keep the pane scrolled beyond a graph that has shrunk.
		if (scrollTop > this.extent - clientHeight)
			this.#pane.scrollTop = this.extent - clientHeight;
	}

	#draw() {
		const { root, state } = this.model;

		byId('flame-empty').hidden = root.width > 0;
		if (!this.#pane.clientWidth) return;
		this.#layOut(0);

		const { scrollTop, clientWidth, clientHeight } = this.#pane;
		const painter = new FlamePainter(
			freshContext(this.#canvas, clientWidth, clientHeight),
			this.model,
		);
		const first = Math.floor(scrollTop / FRAME_HEIGHT);
		const shown = this.#rows.slice(first, first + clientHeight / FRAME_HEIGHT + 2);

		for (const box of root.width > 0 ? shown.flat() : []) {
			const top = box.branch.depth * FRAME_HEIGHT - Math.round(scrollTop);

			painter.frame(box, top);
			if (box.branch === this.#cursor) painter.outline(box, top, 'text', 2);
			else if (state.fn && box.branch.fn === state.fn && !box.isCrowd)
				painter.outline(box, top, 'text', 1);
		}

		const below = Math.floor((this.extent - scrollTop - clientHeight) / FRAME_HEIGHT);
		byId('rows-above').hidden = first < 1;
		byId('rows-above').textContent = `↑ ${plural(first, 'row')}`;
		byId('rows-below').hidden = below < 1;
		byId('rows-below').textContent = `↓ ${below < ROWS_AHEAD ? plural(below, 'row') : 'more'}`;
		byId('rows-below').style.top = `${clientHeight - FRAME_HEIGHT}px`;
	}

	/** @param {Branch} branch */
	#reveal({ depth }) {
		const pane = this.#pane;
		const margin = Math.min(3 * FRAME_HEIGHT, pane.clientHeight / 3);
		const top = depth * FRAME_HEIGHT;

		this.#layOut(depth);
		pane.scrollTop = clamp(
			pane.scrollTop,
			top + FRAME_HEIGHT + margin - pane.clientHeight,
			top - margin,
		);
		this.#draw();
	}

	/**
	 * @param {Branch | null | undefined} branch
	 * @param {string} [gesture]
	 */
	#moveTo(branch, gesture = 'cursor') {
		if (!branch) return;
		const { tally, zoom } = this.model;
		const isDrawn = (/** @type {Box} */ box) => box.branch === branch && !box.isCrowd;

		this.#layOut(branch.depth);
		// The keys reach every frame, so one that is too narrow is brought into view.
		if (!this.#rows[branch.depth]?.some(isDrawn))
			this.store.go(
				{ zoom: (branch.parent === zoom ? branch : (branch.parent ?? branch)).path },
				gesture,
			);
		this.#cursor = branch;
		this.store.go({ fn: branch.fn }, gesture);
		this.#reveal(branch);
		byId('spoken').textContent =
			`${tally.data.functions[branch.fn].name}, ${briefFigure(tally, branch.total)}`;
	}

	/** @param {number} step */
	#moveSideways(step) {
		const here = this.#here;
		const drawn = (this.#rows[here.depth] ?? []).map((box) => box.branch);
		const row = here === this.model.zoom ? (here.parent?.children ?? []) : drawn;
		const next = row[row.indexOf(here) + step];

		if (next?.width > 0) this.#moveTo(next);
	}

	/** @param {Branch} branch */
	#zoomTo(branch) {
		this.#cursor = branch;
		this.store.go({ zoom: branch.path, fn: branch.fn });
	}

	/**
	 * @param {number} factor
	 * @param {number} x The pixel that stays where it is
	 */
	#magnify(factor, x) {
		const [from, span] = this.model.lens;
		const next = clamp(span * factor, 1e-6, 1);

		this.#setLens(from + ((span - next) * x) / this.#pane.clientWidth, next);
	}

	/** @param {number} pixels */
	#pan(pixels) {
		const [from, span] = this.model.lens;

		this.#setLens(from + (span * pixels) / this.#pane.clientWidth, span);
	}

	/**
	 * @param {number} from
	 * @param {number} span
	 */
	#setLens(from, span) {
		const lens = span < 1 ? [clamp(from, 0, 1 - span), span] : [];

		hideTooltip();
		this.store.go({ zoom: this.model.zoom.path, lens }, 'lens');
	}

	/**
	 * Returns whether the pointer is dragging the graph.
	 * @param {PointerEvent} event
	 */
	#follow({ clientX, clientY }) {
		const drag = this.#drag;

		if (!drag || !(drag.moved || Math.hypot(clientX - drag.x, clientY - drag.y) > 5))
			return false;
		this.#pane.scrollTop += drag.y - clientY;
		this.#pan(drag.x - clientX);
		this.#drag = { x: clientX, y: clientY, moved: true };
		return true;
	}

	/** @param {MouseEvent} event */
	#boxAt({ offsetX, offsetY }) {
		const depth = Math.floor((offsetY + this.#pane.scrollTop) / FRAME_HEIGHT);

		if (!(this.model.root.width > 0)) return undefined;
		return this.#rows[depth]?.find((box) => offsetX >= box.left && offsetX < box.right);
	}

	/** @param {MouseEvent} event */
	#click(event) {
		const box = this.#boxAt(event);

		hideTooltip();
		// The second click of a pair would land on whatever the first has brought there.
		if (!box || this.#drag?.moved || event.detail > 1) return;
		if (box.isCrowd) this.#magnify(0.1, event.offsetX);
		else if (event.shiftKey) this.#moveTo(box.branch);
		else this.#zoomTo(box.branch);
	}

	/** @param {MouseEvent} event */
	#describe(event) {
		const box = this.#boxAt(event);
		const { tally, zoom } = this.model;

		this.#canvas.style.cursor = box ? 'pointer' : '';
		if (!box) {
			hideTooltip();
			return;
		}
		const { branch } = box;
		const func = tally.data.functions[branch.fn];
		const siblings = branch.parent?.children ?? [];

		if (box.isCrowd) {
			const count = siblings.length - siblings.indexOf(branch);

			showTooltip(event, plural(count, 'narrow frame'), ['Click to magnify'], []);
			return;
		}
		const figures = [
			...frameFigures(this.model, branch),
			[
				isSigned(tally.measure) || tally.measure.isRatio || tally.measure.changes
					? "Of the zoom's width"
					: 'Of the zoom',
				zoom.depth && branch.depth > zoom.depth
					? percentText(branch.width / zoom.width)
					: '',
			],
			['Its own code, anywhere', verdictText(tally.changes.get(branch.fn))],
		];
		showTooltip(
			event,
			headline(func),
			functionNotes(tally.data, func),
			figures.filter(([, text]) => text),
		);
	}
}
