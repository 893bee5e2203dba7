// The top of the page: what was measured, and what is missing.

import { isComparison } from './data.js';
import { byId, make } from './dom.js';
import { countText, durationText, percentText, plural } from './format.js';
/** @import { Data, Measure, Side } from './data.js' */

/**
 * @param {Side} side
 * @param {string} title
 */
function summaryOf(side, title) {
	const missing = (
		/** @type {number} */ count,
		/** @type {string} */ what,
		/** @type {number} */ of,
	) =>
		make(
			'span',
			{ class: count ? 'chip caveat' : 'chip' },
			`${countText(count)} ${what}${count ? ` (${percentText(count / of)})` : ''}`,
		);
	const line = make(
		'p',
		{},
		make(
			'span',
			{ class: 'chip' },
			`${title}${plural(side.samples, 'sample')} in ${durationText(side.elapsedNs)}`,
		),
		missing(side.lost, 'lost', side.samples + side.lost),
	);

	if (side.hasCallers) line.append(missing(side.truncated, 'truncated', side.samples));
	else line.append(make('span', { class: 'chip' }, 'no stacks'));
	if (side.unreadable)
		line.append(missing(side.unreadable, 'unreadable', side.samples + side.unreadable));
	return line;
}

/** @param {string} id */
function addDialog(id) {
	const dialog = /** @type {HTMLDialogElement} */ (byId(id));

	byId(`open-${id}`).addEventListener('click', () => dialog.showModal());
	dialog.querySelector('button')?.addEventListener('click', () => dialog.close());
}

/** @param {Data} data */
export function showHeader(data) {
	const targets = [...new Set(data.sides.map((side) => side.target))].join(' → ');
	const titles = isComparison(data) ? ['Old: ', 'New: '] : [''];
	const filters = data.filters?.length ? [`Filtered by ${data.filters.join(' ')}`] : [];
	const method = isComparison(data) ? data.facts.slice(data.sides.length) : filters;

	document.title = `${targets} · xprof${isComparison(data) ? ' diff' : ''}`;
	byId('target').textContent = byId('target').title = targets;
	byId('summary').replaceChildren(...data.sides.map((side, i) => summaryOf(side, titles[i])));
	byId('facts').replaceChildren(
		...[...data.facts, ...filters, data.axis?.coarseness ?? '']
			.filter(Boolean)
			.map((fact) => make('li', {}, fact)),
	);
	byId('method').hidden = !method.length;
	byId('method').textContent = method.join(' ');
	addDialog('about');
	addDialog('help');
}

/**
 * @param {Data} data
 * @param {Measure | undefined} measure
 */
export function showCaveats(data, measure) {
	const caveats = [...data.caveats, ...(measure?.caveats ?? [])];

	byId('caveats').replaceChildren(...caveats.map((caveat) => make('li', {}, caveat)));
	byId('missing').hidden = !caveats.length;
}
