// The views of time together: which of them a profile can have, what to say of each, and the picker
// of bursts.

import { SECOND } from './axis.js';
import { COARSEST_FOR_BURSTS } from './bursts.js';
import { isComparison } from './data.js';
import { byId, make } from './dom.js';
import { burstText } from './figures.js';
import { HeatMap } from './heat.js';
import { Lanes } from './lanes.js';
import { remember } from './model.js';
import { runsAndWaits } from './sum.js';
import { Timeline } from './timeline.js';
/** @import { Burst } from './bursts.js' */
/** @import { Data } from './data.js' */
/** @import { Model } from './model.js' */
/** @import { Store } from './state.js' */

const BURSTS_LISTED = 40;
const LISTED_OF_ONE_FUNCTION = 8;

/**
 * Empty if the profile has that view.
 * @param {Data} data
 * @param {string} view
 */
function whyAbsent(data, view) {
	const { axis } = data;

	if (view === 'flame') return '';
	if (isComparison(data))
		return 'A diff has no views of time, as its two sides have no time in common. Choose times with --old-since and the like, or make a report of one side.';
	if (!axis) return 'This profile has no times.';
	if (view === 'chart' && !axis.timing.isTraced)
		return `A flame chart needs each thread's samples in order. ${axis.coarseness}`;
	if (view === 'heat' && (axis.step === SECOND || SECOND % axis.step))
		return `A heat map needs steps that divide a second. ${axis.coarseness}`;
	return '';
}

/** @param {Model} model */
function viewNotes({ tally: { data }, measure, state: { view } }) {
	const { step = 0, coarseness } = data.axis ?? {};
	const hasWaits = !!measure.waits?.length;
	const canWait = data.measures.some(({ waits }) => waits?.length);

	return [
		coarseness,
		coarseness && view === 'chart' && 'The order within a step is not known.',
		step > COARSEST_FOR_BURSTS && 'That is too coarse to find bursts.',
		view === 'heat' && runsAndWaits(measure) && 'Waits count only where a search matches them.',
		view === 'chart' && 'Faint stripes have no sample.',
		view !== 'heat' && 'Drag, or press + and −, to zoom.',
		view === 'tracks' &&
			!hasWaits &&
			(canWait ? 'Waits are in another measure.' : 'Waits need record --wall.'),
	];
}

export class Moments {
	/** @type {HTMLSelectElement} */
	#picker = byId('bursts');
	#listOnce = remember(this.#list.bind(this));
	/** @type {Burst[]} */
	#listed = [];

	/**
	 * @param {Store} store
	 * @param {Model} model
	 */
	constructor(store, model) {
		const { axis } = model.tally.data;

		this.store = store;
		this.data = model.tally.data;
		this.lanes = axis && new Lanes(store, model, axis);
		this.views = axis
			? [new Timeline(store, model, axis), this.lanes, new HeatMap(store, model, axis)]
			: [];
		this.#picker.addEventListener('change', () => this.#choose(this.#picker.selectedIndex - 1));
	}

	/** @param {Model} model */
	show(model) {
		const { view, range } = model.state;
		const absent = whyAbsent(this.data, view);
		const isChosen = (/** @type {Burst} */ burst) =>
			String(this.data.axis?.clip(burst.range)) === String(range);

		byId('app').dataset.view = absent ? 'absent' : view;
		byId('absent').textContent = absent;
		byId('view-notes').textContent = viewNotes(model).filter(Boolean).join(' ');
		this.#listOnce(model.bursts);
		this.#picker.selectedIndex = this.#listed.findIndex(isChosen) + 1;
		for (const each of this.views) each?.show(model);
	}

	/** @param {number} step */
	nextBurst(step) {
		const [at, count] = [this.#picker.selectedIndex - 1, this.#listed.length];

		if (count) this.#choose((Math.max(at, step > 0 ? -1 : 0) + step + count) % count, 'burst');
	}

	/** @param {Burst[]} bursts */
	#list(bursts) {
		const counts = new Uint32Array(this.data.functions.length);

		this.#listed = bursts
			.filter(({ fn }) => counts[fn]++ < LISTED_OF_ONE_FUNCTION)
			.slice(0, BURSTS_LISTED);
		this.#picker.hidden = !bursts.length;
		this.#picker.replaceChildren(
			make('option', {}, '▼ Go to a burst'),
			...this.#listed.map((burst) => make('option', {}, burstText(this.data, burst))),
		);
	}

	/**
	 * @param {number} index -1 for all of the time
	 * @param {string} [gesture]
	 */
	#choose(index, gesture) {
		const { range = [], fn = 0 } = this.#listed[index] ?? {};

		this.lanes?.forgetOrder();
		this.store.go({ range: this.data.axis?.clip(range), fn }, gesture);
		byId('spoken').textContent = this.#picker.value;
	}
}
