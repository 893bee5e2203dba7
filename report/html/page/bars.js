// The weight in each of some equal stretches of time, and what it consists of.

import { Kind, Unseen } from './data.js';
import { partWithin } from './doubts.js';
import { KIND_STYLES, isQueue } from './palette.js';
import { FIELDS, isSigned } from './sum.js';
import { rowAdder } from './tally.js';
/** @import { Data, Measure } from './data.js' */
/** @import { Matches } from './search.js' */
/** @import { CallTree } from './tree.js' */

/** The colours that a bar is stacked from. Under a search, "rest" is what runs and does not match. */
export const PARTS = [
	...KIND_STYLES.slice(0, Kind.WAIT).map((style) => `${style}-shade`),
	...['match', 'gain', 'loss', 'rest', 'queued', 'wait'],
];
export const [MATCHED, GAINED, LOSING, REST, QUEUED, WAITING] = [...PARTS.keys()].slice(Kind.WAIT);

/**
 * Gives a function from a row to its part, or to -1 if it is not drawn. Where colours tell a sign,
 * or a height a ratio, a search leaves only what it matches.
 * @param {Data} data
 * @param {CallTree} tree
 * @param {Measure} measure
 * @param {Matches | null} matches
 * @returns {(row: number) => number}
 */
export function partFinder(data, tree, measure, matches) {
	const { rowSeries, rowWeight } = data.columns;
	const matched = new Uint8Array(matches ? tree.length : 0);
	const signs = new Map(measure.terms.map(({ series, above }) => [series, above]));

	for (const node of matches ? tree.outermost(matches.has) : [])
		matched.fill(1, node, tree.end[node]);
	return (row) => {
		const node = tree.ofRow[row];
		const func = data.functions[tree.fn[node]];

		if (!node || (matches && !matched[node] && (isSigned(measure) || measure.isRatio)))
			return -1;
		if (isSigned(measure))
			return (signs.get(rowSeries[row]) ?? 0) * rowWeight[row] < 0 ? LOSING : GAINED;
		if (matched[node]) return MATCHED;
		if (measure.waits?.includes(rowSeries[row])) return isQueue(func) ? QUEUED : WAITING;
		return matches || func.kind >= Kind.WAIT ? REST : func.kind;
	};
}

export class Bars {
	/**
	 * @param {Data} data
	 * @param {Measure} measure
	 * @param {Uint8Array | null} threads
	 * @param {(row: number) => number} partOf
	 * @param {{from: number, to: number, size: number, count: number}} grid
	 * @param {(stretch: number) => number} [barOf] If there are more stretches than bars
	 */
	constructor(data, measure, threads, partOf, { from, to, size, count }, barOf = (same) => same) {
		const { rowStart, rowLength, rowUnseen } = data.columns;
		const add = rowAdder(data, measure, threads);

		this.sums = new Float64Array(count * FIELDS);
		this.sizes = new Float64Array(count * PARTS.length);
		/** Whether samples were lost in each, whatever is chosen. */
		this.lost = new Uint8Array(count);
		for (let row = 0; row < rowStart.length && rowStart[row] < to; row++) {
			const part = partOf(row);
			const isLost = rowUnseen[row] === Unseen.LOST;
			const end = Math.min(rowStart[row] + (rowLength[row] || 1), to);
			let stretch = Math.max(Math.floor((rowStart[row] - from) / size), 0);

			for (let at = from + stretch * size; at < end && (part >= 0 || isLost); at += size) {
				const bar = barOf(stretch++);
				const share = partWithin(data, row, at, at + size);

				if (isLost) this.lost[bar] = 1;
				if (part >= 0)
					this.sizes[bar * PARTS.length + part] += add(
						row,
						this.sums,
						bar * FIELDS,
						share,
					);
			}
		}
	}

	/** @param {number} bar */
	sum(bar) {
		return this.sums.subarray(bar * FIELDS, (bar + 1) * FIELDS);
	}

	/**
	 * The size of each of its PARTS.
	 * @param {number} bar
	 */
	parts(bar) {
		return this.sizes.subarray(bar * PARTS.length, (bar + 1) * PARTS.length);
	}
}
