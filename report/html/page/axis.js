// The page's time, in nanoseconds from the start of the session. Long breaks between recordings
// are cut out of it, so after one it is less than the real offset.

import { durationText } from './format.js';

/**
 * @typedef {object} Timing See timing.c. Its times are real offsets.
 * @property {number[][]} recorded The start and the end of each stretch
 * @property {number[][]} clocks From when on, and the local time of offset 0 in milliseconds
 * @property {number} stepNs
 * @property {boolean} isFromStart Offsets are those of --since +TIME.
 * @property {boolean} isTraced Threads are told apart, and waits have their own times.
 * @property {string | null} whyCoarse
 */

export const MS = 1e6;
export const SECOND = 1e9;
const HOUR = 3600 * SECOND;
const ROUND_LENGTHS = [
	...[1, 2, 5, 10, 20, 50, 100, 200, 500].map((ms) => ms * MS),
	...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * SECOND),
	...[1, 2, 3, 6, 12, 24].map((hours) => hours * HOUR),
];

/**
 * @param {number} value
 * @param {number} unit
 */
export function roundDown(value, unit) {
	return Math.floor(value / unit) * unit;
}

/**
 * @param {number} value
 * @param {number} unit
 */
export function roundUp(value, unit) {
	return Math.ceil(value / unit) * unit;
}

/**
 * The first index whose value is greater; the length if none is.
 * @param {ArrayLike<number>} sorted
 * @param {number} value
 */
export function firstAbove(sorted, value) {
	let [low, high] = [0, sorted.length];

	while (low < high) {
		const middle = (low + high) >> 1;

		if (sorted[middle] > value) high = middle;
		else low = middle + 1;
	}
	return low;
}

export class Axis {
	/** @type {{at: number, length: number}[]} */
	#cuts = [];
	/** @type {number[]} Where the recording resumes */
	breaks = [];

	/**
	 * @param {Timing} timing
	 * @param {Int32Array | Float64Array} starts The rows' offsets, in order; they become times.
	 */
	constructor(timing, starts) {
		const recorded = timing.recorded.sort((a, b) => a[0] - b[0]);
		const step = timing.stepNs;
		// Whole seconds are cut, which leaves each sample its row in the heat map.
		const unit = roundUp(SECOND, step);
		let reached = recorded[0][1];

		for (const [since, until] of recorded) {
			const [from, to] = [roundUp(reached, unit), roundDown(since, unit)];

			if (from < to && !(starts[firstAbove(starts, from - 1)] < to))
				this.#cuts.push({ at: this.timeOf(from), length: to - from });
			if (since > reached) this.breaks.push(this.timeOf(since));
			reached = Math.max(reached, until);
		}
		if (this.#cuts.length) starts.forEach((offset, row) => (starts[row] = this.timeOf(offset)));
		this.timing = timing;
		this.step = step;
		this.start = Math.min(
			roundDown(recorded[0][0], step),
			roundDown(starts[0] ?? Infinity, step),
		);
		this.end = roundUp(Math.max(this.timeOf(reached), (starts.at(-1) ?? -Infinity) + 1), step);
		/** Otherwise times are told by the clock. */
		this.isRelative = timing.isFromStart && this.offsetOf(this.end, true) <= HOUR;
	}

	/** A sentence; empty if every millisecond is known. */
	get coarseness() {
		const { whyCoarse } = this.timing;

		return whyCoarse ? `Times are in steps of ${durationText(this.step)}: ${whyCoarse}.` : '';
	}

	/** @param {number} offset */
	timeOf(offset) {
		let time = offset;

		for (const { at, length } of this.#cuts) if (time > at) time = Math.max(time - length, at);
		return time;
	}

	/**
	 * @param {number} time
	 * @param {boolean} [isEnd] At a cut, it is then the earlier of the two offsets.
	 */
	offsetOf(time, isEnd = false) {
		const before = this.#cuts.filter(({ at }) => at < time || (at === time && !isEnd));

		return before.reduce((offset, { length }) => offset + length, time);
	}

	/**
	 * The whole steps that hold a range, as the state keeps them: empty for all time, or for none.
	 * @param {number[]} range
	 */
	clip([from, to]) {
		const since = Math.max(roundDown(from, this.step), this.start);
		const until = Math.min(roundUp(to, this.step), this.end);

		return since < until && until - since < this.end - this.start ? [since, until] : [];
	}

	/** @param {number[]} range Empty for all */
	bounds(range) {
		return range.length ? range : [this.start, this.end];
	}

	/**
	 * A round number of whole steps.
	 * @param {number} least
	 */
	roundLength(least) {
		const fits = (/** @type {number} */ length) => length >= least && length % this.step === 0;

		return ROUND_LENGTHS.find(fits) ?? roundUp(least, this.step);
	}

	/**
	 * What the clock on the recording's machine showed, as if that were in UTC.
	 * @param {number} offset
	 */
	clockMs(offset) {
		const { clocks } = this.timing;
		const [, origin] = clocks.filter(([since]) => since <= offset).at(-1) ?? clocks[0];

		return Math.floor(origin + offset / MS);
	}

	/**
	 * @param {number} time
	 * @param {boolean} [isEnd]
	 */
	text(time, isEnd = false) {
		const offset = this.offsetOf(time, isEnd);

		if (this.isRelative) return `${Math.round(offset / MS) / 1000} s`;
		const [first, moment] = [this.start, offset].map((each) =>
			new Date(this.clockMs(each))
				.toISOString()
				.replace(/(\.000)?Z/, '')
				.split('T'),
		);
		return moment[0] === first[0] ? moment[1] : moment.join(' ');
	}

	/** @param {number[]} range */
	rangeText([from, to]) {
		return `${this.text(from)} to ${this.text(to, true)} (${durationText(to - from)})`;
	}
}
