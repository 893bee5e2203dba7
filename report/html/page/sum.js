// The weight of some samples and how well it is known, by the arithmetic of report/model/sum.c.

/** @import { Measure } from './data.js' */

/** @typedef {Float64Array} Sum Indexed by the constants below. */

export const COUNT = 0;
export const WEIGHT = 1;
/** Gains plus losses; for a ratio, the size of the denominator. */
export const SIZE = 2;
export const BELOW = 3;
export const VARIANCE = 4;
export const BELOW_VARIANCE = 5;
export const COVARIANCE = 6;
/** In a comparison, WEIGHT and BELOW are the new side's, while COUNT and SIZE are of both. */
export const OLD_WEIGHT = 7;
export const OLD_SIZE = 8;
export const OLD_BELOW = 9;
/** The change in functions that grew, and in those that shrank; for a ratio, their signed size. */
export const GREW = 10;
export const SHRANK = 11;
/** Its part of the square of those functions' noise. */
export const JUDGED_NOISE = 12;
/** The part of SIZE that was spent off the CPU. */
export const WAITED = 13;
/** Tells an empty sum, since what was not seen has a weight and no samples. */
export const ROWS = 14;
/** The part of SIZE whose stacks lack callers, or were not seen at all. */
export const INCOMPLETE = 15;
export const FIELDS = 16;

export const Z_95 = 1.96;
const NOTABLE_MARGIN = 0.005;
const NOTABLE_SAMPLES = 5;

/** @returns {Sum} */
export function newSum() {
	return new Float64Array(FIELDS);
}

/**
 * NaN for a ratio whose denominator is zero.
 * @param {Measure} measure
 * @param {Sum} sum
 * @param {boolean} [old]
 */
export function valueOf(measure, sum, old = false) {
	const weight = sum[old ? OLD_WEIGHT : WEIGHT];
	const below = sum[old ? OLD_BELOW : BELOW];

	if (measure.isRatio) return below ? weight / below : NaN;
	// Fractions that cancel leave their rounding behind.
	return Math.abs(weight) < sum[SIZE] * 1e-13 ? 0 : weight;
}

/**
 * @param {Measure} measure
 * @param {Sum} sum
 */
export function changeOf(measure, sum) {
	const after = valueOf(measure, sum);
	const change = after - valueOf(measure, sum, true);

	// Equal sides that were scaled apart differ by their rounding.
	return Math.abs(change) < Math.abs(after) * 1e-10 ? 0 : change;
}

/**
 * What bears out the verdicts of the functions in a sum. It is 0 if their noise explains it, or
 * explains the sum's own change, which a colour may not contradict.
 * @param {Measure} measure
 * @param {Sum} sum
 */
export function judgedChange(measure, sum) {
	const judged = Math.max(sum[GREW], 0) + Math.min(sum[SHRANK], 0);
	const own = Math.sign(judged) * changeOf(measure, sum);
	const seen = measure.isRatio ? own * sum[SIZE] : Math.min(own, Math.abs(judged));

	return seen > Math.sqrt(sum[JUDGED_NOISE]) ? judged : 0;
}

/** @param {Measure} measure */
export function isSigned(measure) {
	return measure.hasLosses && !measure.isRatio;
}

/**
 * Whether it has time both on and off the CPU.
 * @param {Measure} measure
 */
export function runsAndWaits({ terms, waits = [] }) {
	return waits.length > 0 && terms.length > waits.length;
}

/**
 * @param {Measure} measure
 * @param {Sum} sum
 */
export function estimate(measure, sum) {
	const bothWays = measure.hasGains && measure.hasLosses;
	const value = valueOf(measure, sum);
	const spread = [sum[VARIANCE], sum[BELOW_VARIANCE], sum[COVARIANCE]];

	if (measure.isMetric && sum[COUNT] && (measure.isRatio || bothWays || spread[0] > 0))
		measure.unseen.forEach((part, i) => (spread[i] += part));
	else if (sum[COUNT]) spread[0] += spread[0] / sum[COUNT];

	const variance = spread[0] - 2 * value * spread[2] + value * value * spread[1];
	const mayCancel = sum[COUNT] && (measure.isRatio || bothWays);
	const lost = mayCancel ? measure.lost + Math.abs(value) * measure.lostBelow : 0;
	const error =
		(Z_95 * Math.sqrt(Math.max(variance, 0)) + lost) /
		(measure.isRatio ? Math.abs(sum[BELOW]) : 1);
	return { value, error, likeZero: bothWays ? Math.abs(value) <= error : value === 0 };
}

/**
 * Signed, of all gains plus losses; for a ratio, of the denominator.
 * @param {Measure} measure
 * @param {Sum} whole
 * @param {Sum} sum
 */
export function shareOf(measure, whole, sum) {
	const all = whole[measure.isRatio ? BELOW : SIZE];

	return all ? (measure.isRatio ? sum[BELOW] : valueOf(measure, sum)) / all : 0;
}

/**
 * What to put before a total that incomplete stacks could add to, or take from.
 * @param {Measure} measure
 * @param {Sum} whole
 * @param {Sum} total
 */
export function marginMark(measure, whole, total) {
	const margin = (whole[INCOMPLETE] - total[INCOMPLETE]) / whole[SIZE];
	const least = Math.max(NOTABLE_MARGIN, NOTABLE_SAMPLES / whole[COUNT]);

	if (!total[COUNT] || !(margin >= least)) return '';
	return measure.changes || measure.isRatio || measure.hasLosses ? '?' : '≥';
}

/**
 * Of an event's share.
 * @param {Sum} whole
 * @param {Sum} sum
 */
export function shareError(whole, sum) {
	const share = Math.abs(sum[WEIGHT]) / whole[SIZE];
	const rest = Math.max(whole[VARIANCE] - sum[VARIANCE], 0);

	if (!whole[SIZE]) return 0;
	if (sum[ROWS] === whole[ROWS]) return Math.min((3 * sum[VARIANCE]) / whole[SIZE] ** 2, 1);
	return (Z_95 * Math.sqrt((1 - share) ** 2 * sum[VARIANCE] + share ** 2 * rest)) / whole[SIZE];
}
