// What the user has chosen. It is kept in the address, so Back undoes and a link shows the same.

import { Addresses } from './address.js';
/** @import { Data } from './data.js' */

/**
 * An event without samples is passed over, as one of a hybrid CPU's may be.
 * @param {Data} data
 */
function firstMeasure({ measures, columns }) {
	const { rowSeries, rowNode } = columns;
	const isSampled = (/** @type {{series: number}} */ { series }) =>
		rowNode.some((node, row) => node > 0 && rowSeries[row] === series);
	const index = measures.findIndex(({ isMetric, terms }) => isMetric || terms.some(isSampled));

	return Math.max(index, 0);
}

/** @param {Data} data */
export function firstState(data) {
	return {
		measure: firstMeasure(data),
		/** See threads.js; empty for all. */
		threads: '',
		/** @type {number[]} The start and the end of the page's time; empty for all */
		range: [],
		/** What the graph is: 'flame', 'tracks', 'chart' or 'heat'. */
		view: 'flame',
		inlines: data.first?.inlines ?? true,
		/** Without a focus. */
		inverted: false,
		fold: false,
		/** The function at the root of the flame graph; 0 for everything. */
		focus: 0,
		/** Whether that has its callers below it. */
		callers: false,
		/** @type {number[]} The functions from there to the frame that fills the width */
		zoom: [],
		/** @type {number[]} The start and the width of that frame's magnified part; empty for all */
		lens: [],
		/** The function whose details are shown; 0 for the table's first. */
		fn: 0,
		search: '',
		/** A column's id, after a minus sign to reverse it; empty for the usual order. */
		sort: data.first?.byTotal ? 'total' : '',
		colour: 'value',
		side: 'both',
		layout: 'both',
		detail: 'calls',
	};
}

/** @typedef {ReturnType<typeof firstState>} State */

/**
 * The change that makes a function the root of the flame graph.
 * @param {State} state
 * @param {number} fn
 * @param {boolean} callers
 */
export function graphOf({ layout }, fn, callers) {
	return {
		fn,
		focus: fn,
		callers,
		zoom: [],
		view: 'flame',
		layout: layout === 'table' ? 'both' : layout,
	};
}

/**
 * The change for a layout, a view or a detail, which also makes room for what was asked for.
 * @param {State} state
 * @param {string} key
 * @param {string} value
 * @returns {Partial<State>}
 */
export function choiceOf({ layout }, key, value) {
	const isHidden =
		(key === 'view' && layout === 'table') || (key === 'detail' && layout === 'flame');

	return { layout: isHidden ? 'both' : layout, [key]: value };
}

/** These put other frames under a lens. */
const LENS_MOVERS = ['measure', 'threads', 'range', 'side', 'zoom'];
/** Browsers limit how often an address may change. */
const ADDRESS_PAUSE_MS = 200;

export class Store {
	#gesture = '';
	#pending = 0;
	#writtenAt = 0;

	/**
	 * @param {Data} data
	 * @param {State} first
	 * @param {() => void} onChange
	 */
	constructor(data, first, onChange) {
		this.addresses = new Addresses(data, first);
		const { state, unknown } = this.addresses.read(location.hash);

		this.state = state;
		/** What the address asked for in vain, until the next change. */
		this.unknown = unknown;
		this.onChange = onChange;
		addEventListener('popstate', () => {
			clearTimeout(this.#pending);
			this.#gesture = '';
			Object.assign(this, this.addresses.read(location.hash));
			onChange();
		});
	}

	/** @param {'pushState' | 'replaceState'} how */
	#write(how) {
		clearTimeout(this.#pending);
		this.#writtenAt = performance.now();
		history[how](null, '', location.href.split('#')[0] + this.addresses.write(this.state));
	}

	/**
	 * Every change is a step for Back, but those of one gesture in a row, such as the letters of a
	 * search, are one step.
	 * @param {Partial<State>} change
	 * @param {string} [gesture]
	 */
	go(change, gesture = '') {
		const lens = LENS_MOVERS.some((key) => key in change) ? [] : this.state.lens;
		const next = { ...this.state, lens, ...change };
		const differs = this.addresses.write(next) !== this.addresses.write(this.state);
		const isStep = differs && !(gesture && gesture === this.#gesture);
		const pause = this.#writtenAt + ADDRESS_PAUSE_MS - performance.now();

		if (isStep && this.#gesture) this.#write('replaceState');
		if (differs) [this.state, this.unknown, this.#gesture] = [next, [], gesture];
		clearTimeout(this.#pending);
		if (isStep) this.#write('pushState');
		else if (this.#gesture)
			this.#pending = setTimeout(() => this.#write('replaceState'), pause);
		this.onChange();
	}
}
