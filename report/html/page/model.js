// All that follows from the data and the user's choices. A part is computed again only when
// something that it is made from has changed.

import { partFinder } from './bars.js';
import { plantRoot } from './branch.js';
import { notableBursts, searchBursts } from './bursts.js';
import { columnsFor, sortRows } from './columns.js';
import { lanesFor } from './pieces.js';
import { findMatches } from './search.js';
import { Tally } from './tally.js';
import { threadMask } from './threads.js';
import { CallTree } from './tree.js';
/** @import { Row } from './columns.js' */
/** @import { Data, Measure } from './data.js' */
/** @import { Matches } from './search.js' */
/** @import { State } from './state.js' */

const WHOLE_LENS = [0, 1];

/**
 * Keeps the last result, for as long as the arguments stay the same.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result}
 */
export function remember(compute) {
	/** @type {{given: Arguments, result: Result} | undefined} */
	let last;

	return (...given) => {
		if (!last || last.given.some((each, i) => each !== given[i]))
			last = { given, result: compute(...given) };
		return last.result;
	};
}

/**
 * @param {CallTree} tree
 * @param {Tally} tally
 * @param {Matches | null} matches
 */
function matchedBy(tree, tally, matches) {
	return matches && tally.sumOfTotals(tree.outermost(matches.has));
}

/**
 * @param {Data} data
 * @param {CallTree} tree
 * @param {Measure} measure
 * @param {Uint8Array | null} threads
 * @param {number[]} range
 */
function tallyFor(data, tree, measure, threads, range) {
	return new Tally(data, tree, measure, { threads, range });
}

/** @param {Tally} tally */
function functionRows(tally) {
	const { data, tree } = tally;

	return tally
		.groupBy((node) => tree.fn[node])
		.filter(({ key }) => !data.functions[key].unlisted);
}

/**
 * @param {Row[]} rows
 * @param {Matches | null} matches
 */
function matchingRows(rows, matches) {
	return matches && !matches.ofGroups ? rows.filter((row) => matches.has[row.key]) : rows;
}

/**
 * Gives a function from a state to its model.
 * @param {Data} data
 * @param {() => void} onChange Is called when a model would have more than it had
 */
export function modelMaker(data, onChange) {
	const treeOf = remember((/** @type {boolean} */ inlines) => new CallTree(data, inlines));
	const [maskOf, tallyOf, rootOf] = [
		remember(threadMask),
		remember(tallyFor),
		remember(plantRoot),
	];
	const [matchesOf, matchedOf] = [remember(findMatches), remember(matchedBy)];
	const [columnsOf, rowsOf] = [remember(columnsFor), remember(functionRows)];
	const [sortedOf, matchingOf] = [remember(sortRows), remember(matchingRows)];
	const [lanesOf, partsOf] = [remember(lanesFor), remember(partFinder)];
	const [burstsOf, notableOf] = [remember(searchBursts), remember(notableBursts)];

	return (/** @type {State} */ state) => {
		const measure = data.measures[state.measure];
		const tree = treeOf(state.inlines);
		const threads = maskOf(data, state.threads);
		const tally = tallyOf(data, tree, measure, threads, state.range);
		// Without stacks, what is above a function is its binary, and no caller.
		const inverted = data.hasCallers && (state.focus ? state.callers : state.inverted);
		const root = rootOf(tally, state.focus, inverted, state.fold, state.side);
		const zoom = root.follow(state.zoom);
		const { bursts } = burstsOf(data, tree, measure, lanesOf, onChange);
		const matches = matchesOf(data, state.search, state.inlines);
		const columns = columnsOf(tally);
		const rows = matchingOf(sortedOf(rowsOf(tally), columns, state.sort), matches);

		return {
			state,
			measure,
			threads,
			tally,
			inverted,
			root,
			zoom,
			lens: state.lens.length && zoom.depth === state.zoom.length ? state.lens : WHOLE_LENS,
			get lanes() {
				return lanesOf(data, measure);
			},
			bursts: notableOf(bursts, threads, matches),
			partOf: partsOf(data, tree, measure, matches),
			matches,
			matched: matchedOf(tree, tally, matches),
			columns,
			rows,
			fn: state.fn || (rows[0]?.key ?? 0),
		};
	};
}

/** @typedef {ReturnType<ReturnType<typeof modelMaker>>} Model */
