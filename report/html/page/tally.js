// One measure, added up over the chosen threads and time.

import { isComparison } from './data.js';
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
 * @property {number[]} periods The first and the last; empty for all
 *
 * @typedef {object} Finding Of a function that changed beyond noise.
 * @property {number} verdict
 * @property {number} noise What each unit of its SIZE adds to JUDGED_NOISE
 */

/**
 * Gives a function that adds a row to the sum at `into[at]`, if the row counts.
 * @param {Data} data
 * @param {Measure} measure
 * @param {Selection} selection
 * @returns {(row: number, into: Float64Array, at: number, finding?: Finding) => void}
 */
export function rowAdder(data, measure, { threads, periods }) {
	const { rowSeries, rowThread, rowPeriod, rowCount, rowWeight } = data.columns;
	const { rowCancelled, rowBelow, rowVariance, rowIncomplete } = data.columns;
	const [first = 0, last = Infinity] = periods;
	const twoSides = isComparison(data);
	/** @type {Measure['terms']} */
	const termOf = [];

	for (const term of measure.terms) termOf[term.series] = term;
	return (row, into, at, finding) => {
		const term = termOf[rowSeries[row]];

		if (!term || rowPeriod[row] < first || rowPeriod[row] > last) return;
		// What was not seen may be any thread's.
		if (threads && rowCount[row] && !threads[rowThread[row]]) return;

		const old = twoSides && term.series % 2 === 0;
		const weight = term.above * rowWeight[row];
		const below = term.below * rowWeight[row] + rowBelow[row];
		const gross = Math.abs(weight) + Math.abs(term.above) * rowCancelled[row];
		const size = measure.isRatio ? Math.abs(below) : gross;

		into[at + ROWS] += 1;
		into[at + INCOMPLETE] += rowIncomplete[row] * size;
		into[at + COUNT] += rowCount[row];
		into[at + SIZE] += size;
		into[at + (old ? OLD_WEIGHT : WEIGHT)] += weight;
		into[at + (old ? OLD_BELOW : BELOW)] += below;
		into[at + VARIANCE] += term.above ** 2 * rowVariance[row];
		into[at + BELOW_VARIANCE] += term.below ** 2 * rowVariance[row];
		into[at + COVARIANCE] += term.above * term.below * rowVariance[row];
		if (measure.waits?.includes(term.series)) into[at + WAITED] += size;
		if (old) into[at + OLD_SIZE] += size;
		if (!finding) return;

		const judged = at + (finding.verdict > 0 ? GREW : SHRANK);
		if (measure.isRatio) into[judged] += (finding.verdict * size) / 2;
		else into[judged] += old ? -weight : weight;
		into[at + JUDGED_NOISE] += finding.noise * size;
	};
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

			if (sum) add(row, sum, 0);
		});
	return new Map(
		judged.map(([fn, { verdict, error }]) => {
			const size = sums.get(fn)?.[SIZE] || 1;

			return [fn, { verdict, noise: (error ?? 0) ** 2 * (measure.isRatio ? size : 1 / size) }];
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
	constructor(data, tree, measure, selection) {
		const add = rowAdder(data, measure, selection);
		const isWhole = !selection.threads && !selection.periods.length;

		this.data = data;
		this.tree = tree;
		this.measure = measure;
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

			add(row, this.before, (tree.tipsBefore[node] + 1) * FIELDS, finding);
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
