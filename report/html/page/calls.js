// A function's callers and callees.

import { plantRoot } from './branch.js';
import { addBar, make, makeButton } from './dom.js';
import { briefFigure, fullFigure, leadingValue } from './figures.js';
import { countText } from './format.js';
import { hasTwoColours } from './palette.js';
import { COUNT, ROWS, SIZE, marginMark } from './sum.js';
import { functionLabel } from './table.js';
/** @import { Branch } from './branch.js' */
/** @import { Sum } from './sum.js' */
/** @import { Tally } from './tally.js' */

const MOST_CALLS = 200;

/**
 * A cell with a sum, shaded by its part of another.
 * @param {'td' | 'span'} tag
 * @param {Tally} tally
 * @param {Sum} sum
 * @param {Sum} all
 * @param {boolean} [isTotal] Whether the sum is with callees
 */
export function partCell(tag, tally, sum, all, isTotal = true) {
	const signed = hasTwoColours(tally.measure) && !tally.measure.isRatio;
	const attributes = {
		class: 'figure',
		title: fullFigure(tally, sum),
		'data-samples': sum[COUNT],
	};
	const mark = isTotal ? marginMark(tally.measure, tally.whole, sum) : '';
	const cell = make(tag, attributes, sum[ROWS] ? mark + briefFigure(tally, sum) : '');

	return addBar(cell, (signed ? leadingValue(tally, sum) : sum[SIZE]) / all[SIZE], signed);
}

/**
 * @param {string} title
 * @param {Branch[]} rows The widest first
 * @param {Tally} tally
 * @param {Sum} all
 * @param {(fn: number) => void} choose
 */
function callList(title, rows, tally, all, choose) {
	const items = rows.slice(0, MOST_CALLS).map(({ fn, total }) => {
		const button = makeButton('', () => choose(fn));

		button.append(
			partCell('span', tally, total, all),
			...functionLabel(tally.data.functions[fn]),
		);
		return make('li', {}, button);
	});

	if (rows.length > items.length)
		items.push(
			make('li', { class: 'dim' }, `and ${countText(rows.length - items.length)} more`),
		);
	if (!items.length) items.push(make('li', { class: 'dim' }, 'None'));
	return make(
		'div',
		{},
		make('h3', {}, title),
		make('ul', { id: title.toLowerCase() }, ...items),
	);
}

/**
 * The lists are the first rows of the graphs of its callers and its callees.
 * @param {Tally} tally
 * @param {number} fn
 * @param {Sum} total Of the function
 * @param {(fn: number) => void} choose
 */
export function callsView(tally, fn, total, choose) {
	const { tree, data } = tally;

	if (!data.hasCallers)
		return make(
			'p',
			{ class: 'dim' },
			'There are no stacks: a recording or the report was --flat.',
		);
	const [callers, callees] = [true, false].map(
		(up) => plantRoot(tally, fn, up, false, 'both').children,
	);
	const recurs = tree.nodesOf(fn).some((node, i, nodes) => node < tree.end[nodes[i - 1]]);
	const note =
		'It is recursive. A sample counts for the caller of its innermost call and the callee of its outermost; calls to itself are folded.';

	return make(
		'div',
		{ class: 'calls' },
		callList('Callers', callers, tally, total, choose),
		callList('Callees', callees, tally, total, choose),
		recurs ? make('p', { class: 'dim' }, note) : '',
	);
}
