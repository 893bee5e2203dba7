// One measure, added up over the chosen threads and time.

import { isComparison } from './data.js';
import { partWithin, variancesWithin } from './doubts.js';
import {
	BELOW,
	BELOW_VARIANCE,
	COUNT,
	COVARIANCE,
	FIELDS,
	GREW,
	INCOMPLETE,
	JUDGED_NOISE,
	OLD_BELOW,
	OLD_SIZE,
	OLD_WEIGHT,
	ROWS,
	SHRANK,
	SIZE,
	VARIANCE,
	WAITED,
	WEIGHT,
	newSum,
} from './sum.js';
/** @import { Change, Data, Measure } from './data.js' */
/** @import { Sum } from './sum.js' */
/** @import { CallTree } from './tree.js' */

/**
 * @typedef {object} Selection
 * @property {Uint8Array | null} threads Those that count; null for all
 * @property {number[]} range Its start and its end; empty for all time
 *
 * @typedef {object} Finding Of a function that changed beyond noise.
 * @property {number} verdict
 * @property {number} noise What each unit of its SIZE adds to JUDGED_NOISE
 */

/**
 * Gives a function that adds a part of a row to the sum at `into[at]`, if the row counts, and
 * returns the SIZE of that part. Any part of a wait counts as its sample.
 * @param {Data} data
 * @param {Measure} measure
 * @param {Uint8Array | null} threads
 * @param {number[]} [range] That of the parts, if their errors are to be known
 * @returns {(row: number, into: Float64Array, at: number, part: number, finding?: Finding) => number}
 */
export function rowAdder(data, measure, threads, range = []) {
	const { rowSeries, rowThread, rowUnseen, rowCount, rowWeight } = data.columns;
	const { rowCancelled, rowBelow, rowIncomplete } = data.columns;
	const varianceOf = variancesWithin(data, range);
	const twoSides = isComparison(data);
	/** @type {Measure['terms']} */
	const termOf = [];

	for (const term of measure.terms) termOf[term.series] = term;
	return (row, into, at, part, finding) => {
		const term = termOf[rowSeries[row]];

		if (!term || !part) return 0;
		// What was not seen may be any thread's.
		if (threads && !rowUnseen[row] && !threads[rowThread[row]]) return 0;

		const variance = varianceOf(row) * part;
		if (Number.isNaN(variance)) return 0;

		const old = twoSides && term.series % 2 === 0;
		const weight = term.above * rowWeight[row] * part;
		const below = (term.below * rowWeight[row] + rowBelow[row]) * part;
		const gross = Math.abs(weight) + Math.abs(term.above) * rowCancelled[row] * part;
		const size = measure.isRatio ? Math.abs(below) : gross;

		into[at + ROWS] += 1;
		into[at + INCOMPLETE] += rowIncomplete[row] * size;
		into[at + COUNT] += rowCount[row];
		into[at + SIZE] += size;
		into[at + (old ? OLD_WEIGHT : WEIGHT)] += weight;
		into[at + (old ? OLD_BELOW : BELOW)] += below;
		into[at + VARIANCE] += term.above * term.above * variance;
		into[at + BELOW_VARIANCE] += term.below * term.below * variance;
		into[at + COVARIANCE] += term.above * term.below * variance;
		if (measure.waits?.includes(term.series)) into[at + WAITED] += size;
		if (old) into[at + OLD_SIZE] += size;
		if (!finding) return size;

		const judged = at + (finding.verdict > 0 ? GREW : SHRANK);
		if (measure.isRatio) into[judged] += (finding.verdict * size) / 2;
		else into[judged] += old ? -weight : weight;
		into[at + JUDGED_NOISE] += finding.noise * size;
		return size;
	};
}

/**
 * A metric's error allows for what was not seen, and for one more typical sample of each event. A
 * range has its own of both.
 * @param {Data} data
 * @param {Measure} measure
 * @param {number[]} range
 */
function measureWithin(data, measure, range) {
	const { rowUnseen, rowSeries, rowWeight, rowCount } = data.columns;
	const [from, to] = range;
	const varianceOf = variancesWithin(data, range);

	if (from === undefined || !measure.isMetric) return measure;
	const within = { ...measure, unseen: [0, 0, 0], lost: 0, lostBelow: 0 };
	for (const { series, above, below, period } of measure.terms) {
		let [count, variance, lost] = [0, 0, 0];

		for (let row = 0; row < rowSeries.length; row++) {
			const part = rowSeries[row] === series ? partWithin(data, row, from, to) : 0;

			if (!part || Number.isNaN(varianceOf(row))) continue;
			count += rowCount[row];
			if (rowUnseen[row]) lost += part * rowWeight[row];
			variance += part * varianceOf(row);
		}
		const typical = count ? variance / count : period * Math.max(period - 1, 0);
		[above * above, below * below, above * below].forEach(
			(factor, i) => (within.unseen[i] += factor * typical),
		);
		within.lost += Math.abs(above) * lost;
		within.lostBelow += Math.abs(below) * lost;
	}
	return within;
}

/**
 * A function's noise is shared among its call paths as a variance is, by their size.
 * @param {CallTree} tree
 * @param {Measure} measure
 * @param {Map<number, Change>} changes
 * @param {ReturnType<typeof rowAdder>} add
 * @returns {Map<number, Finding>} By function
 */
function findingsOf(tree, measure, changes, add) {
	const judged = [...changes].filter(([, { verdict }]) => verdict);
	const sums = new Map(judged.map(([fn]) => [fn, newSum()]));

	if (judged.length)
		tree.ofRow.forEach((node, row) => {
			const sum = sums.get(tree.fn[node]);

			if (sum) add(row, sum, 0, 1);
		});
	return new Map(
		judged.map(([fn, { verdict, error }]) => {
			const size = sums.get(fn)?.[SIZE] || 1;

			return [
				fn,
				{ verdict, noise: (error ?? 0) ** 2 * (measure.isRatio ? size : 1 / size) },
			];
		}),
	);
}

export class Tally {
	/**
	 * @param {Data} data
	 * @param {CallTree} tree
	 * @param {Measure} measure
	 * @param {Selection} selection
	 */
	constructor(data, tree, measure, { threads, range }) {
		const add = rowAdder(data, measure, threads, range);
		const isWhole = !threads && !range.length;
		const [from, to] = range;

		this.data = data;
		this.tree = tree;
		this.isWhole = isWhole;
		this.measure = measureWithin(data, measure, range);
		/**
		 * By function. A comparison judged the whole profiles, so a part of them has none.
		 * @type {Map<number, Change>}
		 */
		this.changes = new Map(isWhole ? measure.changes?.map((each) => [each.fn, each]) : []);
		/** Likewise, what it found for all samples. */
		this.total = isWhole ? measure.total : undefined;
		const findings = findingsOf(tree, measure, this.changes, add);
		/** For each tip and for the end, the sum of the tips before it. */
		this.before = new Float64Array((tree.tipsBefore[tree.length] + 1) * FIELDS);
		tree.ofRow.forEach((node, row) => {
			const finding = findings.get(tree.fn[node]);
			const at = (tree.tipsBefore[node] + 1) * FIELDS;

			add(row, this.before, at, partWithin(data, row, from, to), finding);
		});
		const isUsed = new Uint8Array(FIELDS);
		for (let at = FIELDS; at < this.before.length; at += FIELDS) {
			for (let i = 0; i < FIELDS; i++) {
				if (this.before[at + i]) isUsed[i] = 1;
				this.before[at + i] += this.before[at + i - FIELDS];
			}
		}
		/** The fields that are not all zero, which for an event are few. */
		this.used = Int32Array.from(isUsed.keys()).filter((field) => isUsed[field]);

		/** What shares are of: also the samples that xprof's filters left out. */
		this.whole = this.sumOfTotals([0]);
		this.shown = newSum();
		this.#addRange(this.shown, 0, 1, tree.length);
	}

	/**
	 * @param {Float64Array} into
	 * @param {number} at
	 * @param {number} first A node
	 * @param {number} end
	 */
	#addRange(into, at, first, end) {
		const { before, used } = this;
		const from = this.tree.tipsBefore[first] * FIELDS;
		const to = this.tree.tipsBefore[end] * FIELDS;

		for (let i = 0; i < used.length; i++)
			into[at + used[i]] += before[to + used[i]] - before[from + used[i]];
	}

	/**
	 * One field of the sum of the nodes from `first` to before `end`.
	 * @param {number} field
	 * @param {number} first
	 * @param {number} end
	 */
	field(field, first, end) {
		const { tipsBefore } = this.tree;

		return (
			this.before[tipsBefore[end] * FIELDS + field] -
			this.before[tipsBefore[first] * FIELDS + field]
		);
	}

	/** @param {number[]} nodes */
	sumOfSelves(nodes) {
		const sum = newSum();

		for (const node of nodes) this.#addRange(sum, 0, node, node + 1);
		return sum;
	}

	/** @param {number[]} nodes None may be below another. */
	sumOfTotals(nodes) {
		const sum = newSum();

		for (const node of nodes) this.#addRange(sum, 0, node, this.tree.end[node]);
		return sum;
	}

	/**
	 * The sums of some nodes by a key. However often a key recurs in a stack, a sample counts
	 * once for it.
	 * @param {(node: number) => number} keyOf A function or a site
	 * @param {ArrayLike<number>} [nodes] In order; by default all but the root
	 * @returns {{key: number, self: Sum, total: Sum}[]} Those that are not empty
	 */
	groupBy(keyOf, nodes) {
		const { end, tipsBefore } = this.tree;
		const count = nodes ? nodes.length : this.tree.length - 1;
		const countedTo = new Int32Array(this.data.columns.siteFunction.length);
		const groupOf = new Int32Array(countedTo.length);
		const sums = new Float64Array(Math.min(count, countedTo.length) * 2 * FIELDS);
		const keys = [];

		for (let i = 0; i < count; i++) {
			const node = nodes ? nodes[i] : i + 1;
			const key = keyOf(node);

			// In a brief time, most of the tree is empty.
			if (!nodes && !this.isWhole && !this.field(ROWS, node, end[node])) {
				i += end[node] - node - 1;
				continue;
			}
			if (!countedTo[key]) groupOf[key] = keys.push(key) - 1;
			const at = groupOf[key] * 2 * FIELDS;
			if (tipsBefore[node + 1] > tipsBefore[node]) this.#addRange(sums, at, node, node + 1);
			if (node < countedTo[key]) continue;
			this.#addRange(sums, at + FIELDS, node, end[node]);
			countedTo[key] = end[node];
		}

		const sumAt = (/** @type {number} */ i) => sums.subarray(i * FIELDS, (i + 1) * FIELDS);
		return keys
			.map((key, group) => ({ key, self: sumAt(2 * group), total: sumAt(2 * group + 1) }))
			.filter(({ total }) => total[ROWS] > 0);
	}
}
