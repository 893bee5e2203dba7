// Finds the moments in which a thread stayed in a function that it is seldom in. Such a spike need
// not raise the load, and in a long recording it is narrower than a pixel.

import { MS, SECOND } from './axis.js';
import { Kind } from './data.js';
import { isQueue } from './palette.js';
import { BRIEF_GAP, forEachRun } from './pieces.js';
/** @import { Data, Measure } from './data.js' */
/** @import { Lane, lanesFor } from './pieces.js' */
/** @import { Matches } from './search.js' */
/** @import { CallTree } from './tree.js' */

/**
 * @typedef {object} Burst
 * @property {number} fn
 * @property {number} thread
 * @property {number[]} range
 * @property {number} length Without the gaps in its range
 * @property {number} score
 */

export const COARSEST_FOR_BURSTS = 10 * MS;
const SHORTEST_BURST = 5 * MS;
const FEWEST_SAMPLES = 3;
/** Of its thread's life, the most that the function may have. */
const SELDOM = 0.2;
/** A longer burst scores no more, or a phase of the program would outrank every spike. */
const FULL_BURST = 40 * MS;
const LEAST_SCORE = 20;
const LEAST_OF_BEST = 1 / 3;
const MOST_BURSTS = 500;
/** Of nodes and rows: a search of more would hold up the page. */
const MOST_AT_ONCE = 300_000;
const TURN_MS = 30;

/**
 * The score is minus the logarithm of the chance that so many milliseconds in a row are all the
 * function's, were each drawn by itself.
 * @param {Data} data
 * @param {CallTree} tree
 * @param {Measure} measure
 * @param {Lane} lane
 */
function scoreRuns(data, tree, measure, lane) {
	const { rows, starts, ends, thread } = lane;
	const { rowWeight, rowLength } = data.columns;
	const before = new Float64Array(starts.length + 1);
	const life = Math.max(ends[ends.length - 1] - starts[0], SECOND);
	const totals = new Float64Array(data.functions.length);
	/** @type {Burst[]} */
	const runs = [];

	// To wait for a CPU is not the doing of the function that was interrupted.
	for (let piece = 0; piece < rows.length; piece++) {
		const isOwn = !isQueue(data.functions[tree.fn[tree.ofRow[rows[piece]]]]);
		const length = measure.isTime ? rowWeight[rows[piece]] : ends[piece] - starts[piece];

		before[piece + 1] = before[piece] + (isOwn ? length : 0);
	}
	forEachRun(tree, lane, [0, starts.length], BRIEF_GAP, (fn, depth, first, end) => {
		const length = before[end] - before[first];

		totals[fn] += length;
		if (length < SHORTEST_BURST || (end - first < FEWEST_SAMPLES && !rowLength[rows[first]]))
			return;
		if (data.functions[fn].kind !== Kind.GROUP)
			runs.push({ fn, thread, range: [starts[first], ends[end - 1]], length, score: 0 });
	});
	for (const run of runs) {
		// A thread that has a tenth of a CPU all along is not seldom in main(). So its life counts
		// only at the pace at which it ran here, and at least as all that it did run.
		const pace = run.length / Math.max(run.range[1] - run.range[0], run.length);
		const share = totals[run.fn] / Math.max(pace * life, before[rows.length]);

		if (share <= SELDOM) run.score = (Math.min(run.length, FULL_BURST) / MS) * -Math.log(share);
	}
	return runs.filter(({ score }) => score >= LEAST_SCORE);
}

/**
 * Of runs that hold one another the best is kept, and of equals the caller.
 * @param {Burst[]} runs Each after those that it holds
 */
function outermostBest(runs) {
	/** @type {Burst[]} */
	const kept = [];

	for (const run of runs) {
		let inside = kept.length;

		while (inside && kept[inside - 1].range[0] >= run.range[0]) inside--;
		if (kept.slice(inside).every(({ score }) => score <= run.score))
			kept.splice(inside, Infinity, run);
	}
	return kept;
}

/**
 * Gives an object that has the bursts, the best first. A large profile is searched in turns, between
 * which the page is drawn and works; its bursts come later, with a call of `onFound`.
 * @param {Data} data
 * @param {CallTree} tree
 * @param {Measure} measure
 * @param {typeof lanesFor} lanesOf
 * @param {() => void} onFound
 */
export function searchBursts(data, tree, measure, lanesOf, onFound) {
	const search = { bursts: /** @type {Burst[]} */ ([]) };
	const isLarge = tree.length + tree.ofRow.length > MOST_AT_ONCE;
	/** @returns {Promise<number>} When the turn began */
	const nextTurn = () =>
		new Promise((go) => requestAnimationFrame(() => setTimeout(() => go(performance.now()))));

	async function run() {
		const found = [];
		let began = isLarge ? await nextTurn() : Infinity;

		for (const lane of lanesOf(data, measure).filter(({ thread }) => thread)) {
			if (performance.now() - began > TURN_MS) began = await nextTurn();
			found.push(outermostBest(scoreRuns(data, tree, measure, lane)));
		}
		search.bursts = found.flat().sort((a, b) => b.score - a.score);
		if (isLarge) onFound();
	}

	if (data.axis?.timing.isTraced && data.axis.step <= COARSEST_FOR_BURSTS) void run();
	return search;
}

/**
 * Those of the chosen threads and functions that are not far below the best of them.
 * @param {Burst[]} bursts
 * @param {Uint8Array | null} threads
 * @param {Matches | null} matches
 */
export function notableBursts(bursts, threads, matches) {
	return bursts
		.filter(({ thread, fn }) => (!threads || threads[thread]) && (!matches || matches.has[fn]))
		.slice(0, MOST_BURSTS)
		.filter(({ score }, _, [best]) => score >= LEAST_OF_BEST * best.score);
}

/**
 * @param {Burst[]} bursts
 * @param {number[]} range
 */
export function burstsIn(bursts, [from, to]) {
	return bursts.filter(({ range }) => range[0] < to && range[1] > from);
}
