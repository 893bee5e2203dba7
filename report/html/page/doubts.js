// What a range of time holds. Of lost and unsampled weight only the flush is known, so a range that
// cuts one may hold all of that or none. This repeats the arithmetic of report/load/unseen.c.

import { Unseen } from './data.js';
import { Z_95 } from './sum.js';
/** @import { Data } from './data.js' */

/** As in libsession/coverage.h and .c. */
const NOTABLE_PERIODS = 10;
const NOTABLE_UNSAMPLED = 0.02;

/**
 * @typedef {object} Doubt An event's lost weight in a range, or its unsampled weight.
 * @property {number} weight
 * @property {number} variance
 * @property {number} apportioned The part that is of flushes which the range cuts
 * @property {number} doubt How far off that part may be
 * @property {number} samples The most that it may stand for, also on idle CPUs
 */

/**
 * How much of a row is in a time, from 0 to 1.
 * @param {Data} data
 * @param {number} row
 * @param {number} [from]
 * @param {number} [to]
 */
export function partWithin({ columns }, row, from = -Infinity, to = Infinity) {
	const start = columns.rowStart[row];
	const length = columns.rowLength[row] || 1;

	return Math.max(Math.min(start + length, to) - Math.max(start, from), 0) / length;
}

/**
 * @param {Data} data
 * @param {number} series
 * @param {number} unseen LOST or UNSAMPLED
 * @param {number[]} offsets
 * @returns {Doubt}
 */
function doubtWithin({ columns }, series, unseen, [from, to]) {
	const sum = { weight: 0, variance: 0, apportioned: 0, doubt: 0, samples: 0 };

	columns.doubtStart.forEach((start, i) => {
		const [length, weight] = [columns.doubtLength[i] || 1, columns.doubtWeight[i]];
		const inside = Math.min(start + length, to) - Math.max(start, from);
		const share = (inside / length) * columns.doubtShare[i];
		const most = weight * Math.max(share, 1 - share);

		if (columns.doubtSeries[i] !== series || columns.doubtUnseen[i] !== unseen || share <= 0)
			return;
		sum.samples += most / columns.doubtGrain[i];
		if (columns.doubtIdle[i]) return;
		sum.weight += weight * share;
		sum.variance += weight * share * Math.max(columns.doubtGrain[i] - 1, 0);
		if (share < 1) sum.apportioned += weight * share;
		if (share < 1) sum.doubt += most;
	});
	return sum;
}

/**
 * Gives, for LOST and for UNSAMPLED, the variance of each unit of weight; NaN if it does not count.
 * @param {Data} data
 * @param {number} series
 * @param {number[]} range
 */
function varianceRates(data, series, [from, to]) {
	const { rowSeries, rowUnseen, rowCount, rowWeight, rowCancelled } = data.columns;
	const offsets = [data.axis?.offsetOf(from) ?? from, data.axis?.offsetOf(to, true) ?? to];
	const both = [Unseen.LOST, Unseen.UNSAMPLED].map((unseen) =>
		doubtWithin(data, series, unseen, offsets),
	);
	const [lost, unsampled] = both;
	let [all, count] = [lost.weight + unsampled.weight, lost.samples + unsampled.samples];

	for (let row = 0; row < rowSeries.length; row++) {
		if (rowSeries[row] !== series || rowUnseen[row]) continue;
		const part = partWithin(data, row, from, to);

		all += part * (Math.abs(rowWeight[row]) + rowCancelled[row]);
		count += part * rowCount[row];
	}
	const sure = all - lost.apportioned - unsampled.apportioned;
	const widening = (lost.doubt + unsampled.doubt) * ((sure >= 1 ? all / sure : 1) / Z_95) ** 2;
	const least = Math.max(NOTABLE_PERIODS, Math.min(NOTABLE_UNSAMPLED * count, Math.sqrt(count)));

	return both.map((each) =>
		each === unsampled && each.samples < least
			? NaN
			: (each.variance + each.doubt * widening) / each.weight,
	);
}

/**
 * Gives a function from a row to its variance, which is NaN if the row does not count in the range.
 * @param {Data} data
 * @param {number[]} range Empty for all time
 * @returns {(row: number) => number}
 */
export function variancesWithin(data, range) {
	const { rowSeries, rowUnseen, rowWeight, rowVariance, doubtStart } = data.columns;
	/** @type {number[][]} By series */
	const rates = [];

	// A fleet does not tell of its flushes.
	if (!range.length || !doubtStart.length)
		return (row) => (rowUnseen[row] === Unseen.MINOR ? NaN : rowVariance[row]);
	return (row) => {
		if (!rowUnseen[row]) return rowVariance[row];
		const [lost, unsampled] = (rates[rowSeries[row]] ??= varianceRates(data, rowSeries[row], range));

		return rowWeight[row] * (rowUnseen[row] === Unseen.LOST ? lost : unsampled);
	};
}
