// The columns of the table of functions, and its order.

import { imageOf } from './data.js';
import { verdictText } from './figures.js';
import { countText, percentText, valueText } from './format.js';
import {
	COUNT,
	OLD_SIZE,
	ROWS,
	SIZE,
	changeOf,
	estimate,
	isSigned,
	marginMark,
	shareError,
	shareOf,
	valueOf,
} from './sum.js';
/** @import { Sum } from './sum.js' */
/** @import { Tally } from './tally.js' */

/**
 * @typedef {{key: number, self: Sum, total: Sum}} Row Its key is a function.
 *
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {string} help
 * @property {string} style Its classes
 * @property {(row: Row) => number | string} value
 * @property {(value: number, row: Row) => string} [text] Of a number
 * @property {(row: Row) => number} [rank] What it is sorted by, if not its value
 * @property {(row: Row) => number} [bar] From -1 to 1
 * @property {'self' | 'total'} [of] It is blank for a row with no such samples.
 */

/** @type {{of: 'self' | 'total', title: string, help: string}[]} */
const EXTENTS = [
	{ of: 'self', title: 'Self', help: "In the function's own code" },
	{ of: 'total', title: 'Total', help: 'With its callees. ≥ or ? marks one that stacks are missing from' },
];

const ERROR_COLUMN = { title: '±', help: 'Half the width of the 95% interval' };

/**
 * @param {Tally} tally
 * @returns {Column[]}
 */
function eventColumns({ measure, whole }) {
	return EXTENTS.flatMap(({ of, title, help }) => [
		{
			id: of,
			of,
			title,
			help,
			style: 'figure',
			value: (row) => shareOf(measure, whole, row[of]),
			text: (share) => percentText(share),
			rank: (row) => Math.abs(valueOf(measure, row[of])),
			bar: (row) => shareOf(measure, whole, row[of]),
		},
		{
			...ERROR_COLUMN,
			id: `${of}-error`,
			of,
			style: `figure small dim ${of === 'self' ? 'extra' : 'spare'}`,
			value: (row) => shareError(whole, row[of]),
			text: (error) => (error * 100).toFixed(2),
		},
		{
			id: `${of}-weight`,
			of,
			title: measure.isTime ? 'Time' : measure.isBytes ? 'Bytes' : 'Events',
			help,
			style: `figure wide ${of === 'self' ? 'extra' : 'spare'}`,
			value: (row) => valueOf(measure, row[of]),
			text: (value) => valueText(measure, value),
		},
	]);
}

/**
 * @param {Tally} tally
 * @returns {Column[]}
 */
function metricColumns({ measure, whole }) {
	// A ratio goes by the part that is beyond doubt, or a row with two samples would lead.
	const rankOf = (/** @type {Sum} */ sum) => {
		const { value, error } = estimate(measure, sum);

		return measure.isRatio ? Math.max(Math.abs(value) - error, 0) : Math.abs(value);
	};

	return [
		...EXTENTS.flatMap(
			/** @returns {Column[]} */
			({ of, title, help }) => [
				{
					id: of,
					of,
					title,
					help: `${help}. ~ marks a value that cannot be told from zero.`,
					style: 'figure widest',
					value: (row) => valueOf(measure, row[of]),
					text: (value, row) =>
						(estimate(measure, row[of]).likeZero ? '~' : '') +
						valueText(measure, value, isSigned(measure)),
					rank: (row) => rankOf(row[of]),
					bar: (row) => shareOf(measure, whole, row[of]),
				},
				{
					...ERROR_COLUMN,
					id: `${of}-error`,
					of,
					style: `figure wide dim ${of === 'self' ? 'extra' : 'spare'}`,
					value: (row) => estimate(measure, row[of]).error,
					text: (error) => valueText(measure, error),
				},
			],
		),
		{
			id: 'share',
			of: 'self',
			title: 'Share',
			help: measure.isRatio ? 'Of the denominator' : 'Of all gains plus losses',
			style: 'figure wide extra',
			value: (row) => shareOf(measure, whole, row.self),
			text: (share) => percentText(share),
		},
	];
}

/**
 * @param {Tally} tally
 * @returns {Column[]}
 */
function comparisonColumns({ measure, whole, changes }) {
	const sideOf = (/** @type {Row} */ row, /** @type {boolean} */ old) =>
		changes.get(row.key)?.[old ? 'before' : 'after'] ?? valueOf(measure, row.self, old);
	const own = (/** @type {Row} */ row) => sideOf(row, false) - sideOf(row, true);
	const larger = Math.max(whole[OLD_SIZE], whole[SIZE] - whole[OLD_SIZE]);
	const scale = measure.isRatio ? Infinity : larger;
	const signed = (/** @type {number} */ value) => valueText(measure, value, true);
	const plain = (/** @type {number} */ value) => valueText(measure, value);

	return [
		{
			id: 'verdict',
			title: 'Verdict',
			help: 'Whether its own code changed beyond noise, corrected for the number of rows',
			style: 'verdict',
			value: (row) => verdictText(changes.get(row.key)),
			rank: (row) => Math.abs(changes.get(row.key)?.verdict ?? 0),
		},
		{
			id: 'self',
			of: 'self',
			title: 'Change',
			help: "In the function's own code",
			style: 'figure widest',
			value: own,
			text: signed,
			rank: (row) => Math.abs(own(row)),
			bar: (row) => own(row) / scale,
		},
		{
			id: 'self-error',
			of: 'self',
			title: 'Noise',
			help: 'The largest change that noise explains',
			style: 'figure wide dim extra',
			value: (row) => changes.get(row.key)?.error ?? NaN,
			text: (error) => (isNaN(error) ? '' : plain(error)),
		},
		...['Old', 'New'].map(
			/** @returns {Column} */
			(title) => ({
				id: title.toLowerCase(),
				of: 'self',
				title,
				help: "In the function's own code",
				style: 'figure wide extra',
				value: (row) => sideOf(row, title === 'Old'),
				text: plain,
			}),
		),
		{
			id: 'total',
			of: 'total',
			title: 'Total',
			help: 'The change with its callees, which has no verdict',
			style: 'figure widest spare',
			value: (row) => changeOf(measure, row.total),
			text: signed,
			rank: (row) => Math.abs(changeOf(measure, row.total)),
			bar: (row) => changeOf(measure, row.total) / scale,
		},
	];
}

/**
 * @param {Tally} tally
 * @param {Column} column
 * @returns {Column}
 */
function withMargin({ measure, whole }, column) {
	const { id, text } = column;

	if (id !== 'total' || !text) return column;
	return {
		...column,
		text: (value, row) => marginMark(measure, whole, row.total) + text(value, row),
	};
}

/**
 * The first one gives the usual order.
 * @param {Tally} tally
 * @returns {Column[]}
 */
export function columnsFor(tally) {
	const { data, measure } = tally;
	const plain = measure.isMetric ? metricColumns : eventColumns;
	/** @type {Column[]} */
	const columns = [
		...(measure.changes ? comparisonColumns : plain)(tally).map((each) => withMargin(tally, each)),
		{
			id: 'samples',
			of: 'self',
			title: 'Samples',
			help: "In the function's own code",
			style: `figure ${measure.changes ? 'surplus' : 'spare'}`,
			value: (row) => row.self[COUNT],
			text: countText,
		},
		{
			id: 'name',
			title: 'Function',
			help: 'Its name',
			style: 'name',
			value: (row) => data.functions[row.key].name,
		},
		{
			id: 'image',
			title: 'Image',
			help: 'Its binary',
			style: `image dim ${measure.changes ? 'spare' : 'extra'}`,
			value: (row) => imageOf(data, data.functions[row.key])?.name ?? '',
		},
	];

	return columns.filter((column) => data.hasCallers || column.of !== 'total');
}

/**
 * Figures go from the largest and names from the first, unless `sort` starts with a minus sign.
 * @param {Column[]} columns
 * @param {string} sort
 */
export function sortingOf(columns, sort) {
	const column = columns.find(({ id }) => id === sort.replace(/^-/, '')) ?? columns[0];

	return { column, reversed: sort.startsWith('-') };
}

/**
 * Rows without a figure come last either way.
 * @param {Row[]} rows
 * @param {Column[]} columns
 * @param {string} sort
 */
export function sortRows(rows, columns, sort) {
	const { column, reversed } = sortingOf(columns, sort);
	const ties = columns.filter(({ id }) => id === 'self' || id === 'total');
	const collator = new Intl.Collator('en');
	const keyed = rows.map((row) => ({
		row,
		keys: [column, ...ties].map(({ of, rank, value }) =>
			of && !row[of][ROWS] ? NaN : (rank ?? value)(row),
		),
	}));

	keyed.sort((a, b) => {
		for (let i = 0; i < a.keys.length; i++) {
			const left = a.keys[i];
			const right = b.keys[i];
			const blanks = +Number.isNaN(left) - +Number.isNaN(right);
			const order =
				typeof left === 'string' ? collator.compare(left, String(right)) : +right - left;

			if (blanks || order) return blanks || (reversed && !i ? -order : order);
		}
		return b.row.self[SIZE] - a.row.self[SIZE];
	});
	return keyed.map(({ row }) => row);
}
