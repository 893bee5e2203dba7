// Each thread's samples and waits, one after another. A sample has only a moment, so it is given
// the time that it stands for.

import { MS, firstAbove } from './axis.js';
import { Unseen } from './data.js';
import { newSum } from './sum.js';
import { rowAdder } from './tally.js';
/** @import { Data, Measure } from './data.js' */
/** @import { CallTree } from './tree.js' */

/** Samples come unevenly, so a thread has stopped only if the next is so many samples away. */
const PAUSE_SAMPLES = 3;
/** A thread may be off its CPU for so long within one call. */
export const BRIEF_GAP = 50 * MS;

/** The pieces of one thread, or of one kind of unseen weight. None overlaps another. */
export class Lane {
	/** @type {number[]} The row of each piece */
	rows = [];
	/** @type {number[]} */
	starts = [];
	/** @type {number[]} */
	ends = [];
	/** @type {number[]} In the measure */
	sizes = [];
	/** @type {number[]} */
	#groupEnds = [];

	/** @param {number} thread 0 for what was not seen */
	constructor(thread) {
		this.thread = thread;
	}

	/**
	 * Rows of one start share their time, each by its size.
	 * @param {number[]} rows
	 * @param {Float64Array} sizes By row
	 * @param {number} from
	 * @param {number} to
	 */
	add(rows, sizes, from, to) {
		let all = 0;
		let done = 0;
		let start = from;

		for (const row of rows) all += sizes[row];
		for (const row of rows) {
			const end =
				from + (to - from) * (all ? (done += sizes[row]) / all : ++done / rows.length);

			this.rows.push(row);
			this.starts.push(start);
			this.ends.push(end);
			this.sizes.push(sizes[row]);
			start = end;
		}
		this.#groupEnds.push(this.rows.length);
	}

	/**
	 * The piece after those that share their time with this one.
	 * @param {number} piece
	 */
	groupEnd(piece) {
		return this.#groupEnds[firstAbove(this.#groupEnds, piece)];
	}

	/**
	 * The first piece in a range, and the one after the last.
	 * @param {number[]} range
	 */
	within([from, to]) {
		return [firstAbove(this.ends, from), firstAbove(this.starts, to - 1)];
	}
}

/**
 * @param {Data} data
 * @param {Measure} measure
 * @param {Lane} lane
 * @param {number[]} rows In the order of time
 * @param {Float64Array} sizes
 */
function fillLane({ axis, columns }, measure, lane, rows, sizes) {
	const { rowStart, rowLength, rowWeight, rowCount } = columns;
	const step = axis?.step ?? 0;

	for (let first = 0, end = 0; first < rows.length; first = end) {
		const start = rowStart[rows[first]];
		const length = rowLength[rows[first]];
		let weight = 0;
		let count = 0;

		for (; end < rows.length; end++) {
			if (rowStart[rows[end]] !== start || rowLength[rows[end]] !== length) break;
			weight += measure.isTime ? rowWeight[rows[end]] : 0;
			count += rowCount[rows[end]];
		}
		const next = end < rows.length ? rowStart[rows[end]] : Infinity;
		const from = Math.max(start, lane.ends.at(-1) ?? start);
		let to = start + (length || Math.max(step, weight));

		// A wait's own end is the better known, so it is the sample that gives way.
		if (!length && next <= Math.max(to, start + (PAUSE_SAMPLES * weight) / count || 0))
			to = next;
		lane.add(rows.slice(first, end), sizes, from, Math.max(from, to));
	}
}

/**
 * @param {Data} data
 * @param {Measure} measure
 */
export function lanesFor(data, measure) {
	const { rowNode, rowThread, rowUnseen, rowSeries } = data.columns;
	const series = new Set(measure.terms.map((term) => term.series));
	const [add, scratch] = [rowAdder(data, measure, null), newSum()];
	const sizes = new Float64Array(rowNode.length);
	/** @type {Map<number, number[]>} */
	const rowsOf = new Map();

	for (let row = 0; data.axis && row < rowNode.length; row++) {
		const key = rowThread[row] || -rowUnseen[row];

		if (!rowNode[row] || !series.has(rowSeries[row]) || rowUnseen[row] === Unseen.MINOR) continue;
		sizes[row] = add(row, scratch, 0, 1);
		if (!rowsOf.get(key)?.push(row)) rowsOf.set(key, [row]);
	}
	return [...rowsOf].map(([key, rows]) => {
		const lane = new Lane(Math.max(key, 0));

		fillLane(data, measure, lane, rows, sizes);
		return lane;
	});
}

/**
 * Visits each run: consecutive pieces that have one function at one depth, under the same callers.
 * A callee's comes before its caller's. The command has depth 0.
 * @param {CallTree} tree
 * @param {Lane} lane
 * @param {number[]} pieces The first, and the one after the last
 * @param {number} longestGap Between two pieces of a run
 * @param {(fn: number, depth: number, first: number, end: number) => void} visit
 */
export function forEachRun(tree, lane, [first, end], longestGap, visit) {
	const { parent, fn, ofRow, end: after } = tree;
	const { rows, starts, ends } = lane;
	/** @type {number[][]} By depth: the last piece's node, and where its run began */
	const [nodes, firsts] = [[], []];
	/** @type {number[]} */
	const path = [];
	let open = 0;

	for (let piece = first; piece <= end; piece++) {
		const goesOn = open > 0 && piece < end && starts[piece] - ends[piece - 1] <= longestGap;
		let depth = goesOn ? open : 0;
		let climbed = 0;
		let node = piece < end ? ofRow[rows[piece]] : 0;

		// Up to the deepest node that the last piece also has, and down while the functions agree.
		while (depth && !(nodes[depth - 1] <= node && node < after[nodes[depth - 1]])) depth--;
		for (const shared = depth ? nodes[depth - 1] : 0; node !== shared; node = parent[node])
			path[climbed++] = node;
		while (goesOn && climbed && depth < open && fn[nodes[depth]] === fn[path[climbed - 1]])
			nodes[depth++] = path[--climbed];
		for (; open > depth; open--) visit(fn[nodes[open - 1]], open - 1, firsts[open - 1], piece);
		for (; climbed; open++) {
			nodes[open] = path[--climbed];
			firsts[open] = piece;
		}
	}
}
