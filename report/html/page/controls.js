// The pickers, switches and search box, and the lines that say what they have chosen.

import { Kind, isComparison } from './data.js';
import { byId, make } from './dom.js';
import { briefFigure, fullFigure, wholeFigure } from './figures.js';
import { percentText, plural } from './format.js';
import { remember } from './model.js';
import { KIND_STYLES, isQueue, schemeOf, schemesFor } from './palette.js';
import { choiceOf } from './state.js';
import { COUNT, OLD_SIZE, ROWS, SIZE, isSigned } from './sum.js';
import { threadChoices } from './threads.js';
/** @import { Data, Measure } from './data.js' */
/** @import { Model } from './model.js' */
/** @import { Store } from './state.js' */
/** @import { Sum } from './sum.js' */
/** @import { Tally } from './tally.js' */
/** @import { ThreadChoice } from './threads.js' */

/** Of one command's processes, or of one process's threads. */
const MOST_CHOICES = 500;

/** @param {string} id */
function picker(id) {
	return /** @type {HTMLSelectElement} */ (byId(id));
}

/** @param {string} id */
function field(id) {
	return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {Data} data */
function fillMeasures({ measures }) {
	for (const label of ['Events', 'Metrics']) {
		const options = measures.flatMap(({ name, expression, isMetric }, value) =>
			isMetric === (label === 'Metrics')
				? make(
						'option',
						{ value },
						expression && expression !== name ? `${name} = ${expression}` : name,
					)
				: [],
		);

		if (options.length) picker('measure').append(make('optgroup', { label }, ...options));
	}
}

/**
 * A choice that is the only part of another is not listed again, unless it is the chosen one.
 * @param {ThreadChoice} choice
 * @param {(sum: Sum) => string} figureOf
 * @param {string} chosen
 * @param {number} depth
 * @returns {HTMLOptionElement[]}
 */
function threadOptions(choice, figureOf, chosen, depth) {
	const holds = (/** @type {ThreadChoice} */ { id, parts }) => id === chosen || parts.has(chosen);
	const parts = [...choice.parts.values()].sort((a, b) => b.sum[SIZE] - a.sum[SIZE]);
	const listed = parts.filter((part, i) => i < MOST_CHOICES || holds(part));
	const indent = '\u2003'.repeat(depth);
	const options = listed.flatMap((part) => {
		const own = `${indent}${part.label} (${figureOf(part.sum)})`;

		if (depth && parts.length === 1 && part.id !== chosen)
			return threadOptions(part, figureOf, chosen, depth);
		return [
			make('option', { value: part.id }, own),
			...threadOptions(part, figureOf, chosen, depth + 1),
		];
	});

	if (parts.length > listed.length)
		options.push(
			make(
				'option',
				{ disabled: true },
				`${indent}and ${parts.length - listed.length} smaller`,
			),
		);
	return options;
}

/**
 * Each has the figure that the graph gives it while all are shown.
 * @param {Data} data
 * @param {Measure} measure
 * @param {number[]} range
 * @param {string} chosen
 */
function fillThreads(data, measure, range, chosen) {
	const all = threadChoices(data, measure, range);
	const figureOf = (/** @type {Sum} */ sum) => briefFigure({ measure, whole: all.sum }, sum);
	const hasThreads = data.threads.some((thread) => thread?.tid !== undefined);

	picker('threads').replaceChildren(
		make('option', { value: '' }, hasThreads ? 'All threads' : 'All commands'),
	);
	for (const option of threadOptions(all, figureOf, chosen, 0)) picker('threads').append(option);
	picker('threads').value = chosen;
}

/** @param {Tally} tally */
function widthNote({ measure, shown }) {
	if (shown[COUNT] && !shown[SIZE]) return 'Width: samples';
	if (measure.isRatio) return 'Width: the denominator';
	return isSigned(measure) ? 'Width: gains plus losses' : '';
}

/** @param {Model} model */
function totalText({ tally, threads, state }) {
	const { measure, shown, whole } = tally;
	const isFiltered = shown[ROWS] !== whole[ROWS];
	const figure = fullFigure(tally, shown, isFiltered);

	if (threads || state.range.length)
		return `Selected: ${figure}${measure.changes ? ' · verdicts are only for the whole' : ''}`;
	return `In all: ${wholeFigure(tally)}${isFiltered ? `. Filtered: ${figure}` : ''}`;
}

/** @param {Model} model */
function matchText({ tally, matches, matched, rows }) {
	if (!matches || !matched) return '';
	if (!matched[ROWS])
		return matches.hasHidden ? 'Only inlined code matches: turn on Inlined calls' : 'No match';
	const { data, measure, whole } = tally;
	const share = (/** @type {number} */ part, /** @type {number} */ all) =>
		percentText(all ? part / all : 0);
	const figures = [measure.isMetric || measure.changes ? briefFigure(tally, matched) : ''];

	if (isSigned(measure) || measure.isRatio) {
		// A share of the graph's width would be a figure that no row has.
		figures[0] += ' matched';
	} else if (measure.changes) {
		const [part, all] = [matched[SIZE] - matched[OLD_SIZE], whole[SIZE] - whole[OLD_SIZE]];

		figures.push(`${share(matched[OLD_SIZE], whole[OLD_SIZE])} → ${share(part, all)} matched`);
	} else {
		figures.push(`${share(matched[SIZE], whole[SIZE])} matched`);
	}
	if (matches.ofGroups) {
		const [first, ...others] = data.functions.filter((_, fn) => matches.has[fn]);
		const more = others.length ? ` and ${others.length} more` : '';

		figures.push(`the stacks under ${first.name}${more}`);
	} else {
		figures.push(`${plural(rows.length, 'function')} ${matches.reading}`.trim());
	}
	return figures.filter(Boolean).join(' · ');
}

export class Controls {
	#fillThreadsOnce = remember(fillThreads);

	/**
	 * @param {Store} store
	 * @param {Data} data
	 */
	constructor(store, data) {
		this.kinds = new Set(data.functions.map((func) => func.kind));
		this.hasQueues = data.functions.some(isQueue);
		fillMeasures(data);
		byId('stack-switches').hidden = field('inverted').disabled = !data.hasCallers;
		byId('inlines-label').hidden = isComparison(data) || !this.kinds.has(Kind.INLINED);
		byId('side').hidden = !isComparison(data);

		byId('measure').addEventListener('change', () =>
			store.go({ measure: +picker('measure').value }),
		);
		for (const key of ['threads', 'colour', 'side'])
			byId(key).addEventListener('change', () => store.go({ [key]: picker(key).value }));
		for (const key of ['fold', 'inlines'])
			byId(key).addEventListener('change', () =>
				store.go({ [key]: field(key).checked, zoom: [] }),
			);
		byId('inverted').addEventListener('change', () =>
			store.go({
				[store.state.focus ? 'callers' : 'inverted']: field('inverted').checked,
				zoom: [],
			}),
		);
		for (const button of document.querySelectorAll('button[name]')) {
			const { name, value } = /** @type {HTMLButtonElement} */ (button);

			button.addEventListener('click', () => store.go(choiceOf(store.state, name, value)));
		}
		byId('search').addEventListener('input', () =>
			store.go({ search: field('search').value, fn: 0 }, 'search'),
		);
		byId('clear-time').addEventListener('click', () => store.go({ range: [] }));
		byId('clear-focus').addEventListener('click', () => store.go({ focus: 0, zoom: [] }));
		byId('reset-zoom').addEventListener('click', () => store.go({ zoom: [] }));
	}

	/** @param {Model} model */
	show(model) {
		const { state, tally, root, inverted } = model;
		const { data } = tally;
		const chosen = new Map(Object.entries({ ...state, inverted }));
		const focus = data.functions[root.fn];

		this.#fillThreadsOnce(data, model.measure, state.range, state.threads);
		picker('measure').value = String(state.measure);
		picker('side').value = state.side;
		for (const key of ['inverted', 'fold', 'inlines']) field(key).checked = !!chosen.get(key);
		if (field('search').value !== state.search) field('search').value = state.search;
		for (const button of document.querySelectorAll('button[name]')) {
			const { name, value } = /** @type {HTMLButtonElement} */ (button);

			button.setAttribute('aria-pressed', String(chosen.get(name) === value));
		}

		byId('matched').textContent = matchText(model);
		byId('total').textContent = totalText(model);
		byId('total').dataset.samples = String(tally.shown[COUNT]);
		byId('clear-focus').hidden = !root.fn;
		byId('clear-focus').textContent = `✕ ${inverted ? 'Callers' : 'Callees'} of ${focus.label}`;
		this.#showLegend(model);
	}

	/** @param {Model} model */
	#showLegend({ tally, state, bursts }) {
		const schemes = schemesFor(tally);
		const hasSchemes = state.view === 'flame' || state.view === 'chart';
		const scheme = schemeOf(
			tally,
			hasSchemes ? state.colour : isSigned(tally.measure) ? 'value' : 'kind',
		);
		const legend = state.view === 'heat' ? [] : [...scheme.legend];
		const isShown = (/** @type {number} */ kind) =>
			kind < 0 ||
			(kind === Kind.WAIT && !!tally.measure.waits?.length) ||
			(this.kinds.has(kind) && (kind !== Kind.INLINED || state.inlines));

		if (legend.length && !scheme.lean && this.hasQueues && tally.measure.waits?.length)
			legend.push(['queued', 'Waiting for a CPU']);
		if (bursts.length && state.view !== 'flame') legend.push(['burst', 'Burst']);
		picker('colour').replaceChildren(
			...schemes.map(({ id, title }) => make('option', { value: id }, title)),
		);
		byId('app').classList.toggle('two-colours', !!scheme.lean);
		picker('colour').value = scheme.id;
		picker('colour').hidden = schemes.length < 2 || !hasSchemes;
		byId('legend').replaceChildren(
			...legend
				.filter(([style]) => isShown(KIND_STYLES.indexOf(style)))
				.map(([style, title]) =>
					make('span', {}, make('i', { class: `mark ${style}` }), title),
				),
			make('span', { class: 'for-flame' }, widthNote(tally)),
		);
	}
}
