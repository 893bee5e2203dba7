// What to say of a sum, for an event, a metric or a comparison.

import { Kind, imageOf } from './data.js';
import { countText, durationText, percentText, plural, valueText } from './format.js';
import { LONG_NAME } from './labels.js';
import {
	BELOW,
	COUNT,
	ROWS,
	SIZE,
	WAITED,
	WEIGHT,
	changeOf,
	estimate,
	isSigned,
	marginMark,
	shareOf,
	valueOf,
} from './sum.js';
import { threadLabel } from './threads.js';
/** @import { Burst } from './bursts.js' */
/** @import { Change, Data, Func } from './data.js' */
/** @import { Sum } from './sum.js' */
/** @import { Tally } from './tally.js' */

export const KIND_NAMES = ['User', 'Kernel', 'Runtime', 'Inlined', 'Waiting', 'Group'];

const GROUP_MEANINGS = new Map([
	['[truncated]', 'Stacks that did not reach their root'],
	['[lost]', 'Samples that were lost, which may be of any function'],
	['[unsampled]', 'What ran without being sampled, which may be any function'],
]);

/**
 * The value; in a comparison, the change.
 * @param {Pick<Tally, 'measure'>} tally
 * @param {Sum} sum
 */
export function leadingValue({ measure }, sum) {
	return measure.changes ? changeOf(measure, sum) : valueOf(measure, sum);
}

/**
 * The one figure that there is always room for.
 * @param {Pick<Tally, 'measure' | 'whole'>} tally
 * @param {Sum} sum
 */
export function briefFigure(tally, sum) {
	const { measure, whole } = tally;

	if (!measure.isMetric && !measure.changes) return percentText(shareOf(measure, whole, sum));
	return valueText(measure, leadingValue(tally, sum), !!measure.changes || isSigned(measure));
}

/**
 * @param {Tally} tally
 * @param {Sum} sum
 * @param {boolean} [withShare]
 */
export function fullFigure(tally, sum, withShare = true) {
	const { measure, whole } = tally;
	const { value, error, likeZero } = estimate(measure, sum);
	const share = withShare ? [percentText(shareOf(measure, whole, sum))] : [];
	const samples = plural(sum[COUNT], 'sample');
	const text = (/** @type {number} */ each) => valueText(measure, each);

	if (!sum[ROWS]) return 'none';
	if (measure.changes) {
		const before = valueOf(measure, sum, true);
		const change = changeOf(measure, sum);
		const growth = before ? ` (${percentText(change / Math.abs(before), true)})` : '';

		return `${briefFigure(tally, sum)}${growth} · ${text(before)} → ${text(value)}`;
	}
	if (!measure.isMetric) return [...share, text(value), samples].join(' · ');

	const parts = [
		briefFigure(tally, sum) + (error > 0 && !isNaN(value) ? ` ± ${text(error)}` : ''),
	];
	if (likeZero && value) parts.push('cannot be told from zero');
	if (measure.isRatio) parts.push(`${countText(sum[WEIGHT])} / ${countText(sum[BELOW])}`);
	else if (isSigned(measure))
		parts.push(
			`gains ${text((sum[SIZE] + value) / 2)}, losses ${text((sum[SIZE] - value) / 2)}`,
		);
	else parts.push(...share);
	if (!measure.isRatio && sum[WAITED]) parts.push(`${text(sum[WAITED])} waiting`);
	return [...parts, samples].join(' · ');
}

/**
 * Of a function or a frame with its callees.
 * @param {Tally} tally
 * @param {Sum} total
 */
export function totalFigure(tally, total) {
	return marginMark(tally.measure, tally.whole, total) + fullFigure(tally, total);
}

/** @param {Change | undefined} change */
export function verdictText(change) {
	if (!change) return '';
	return ['▼ shrank', 'noise', '▲ grew'][change.verdict + 1];
}

/**
 * Of all samples, whatever the filters; in a comparison, with its noise and verdict.
 * @param {Tally} tally
 */
export function wholeFigure(tally) {
	const { measure, whole, total } = tally;
	const figure = fullFigure(tally, whole, false);

	if (measure.isShare && !changeOf(measure, whole))
		return `${valueText(measure, valueOf(measure, whole))} of each side`;
	if (!total || total.error === null) return figure;
	const verdict = total.verdict ? `${verdictText(total)}, beyond` : 'within';
	return `${figure} · ${verdict} the noise of ${valueText(measure, total.error)}`;
}

/**
 * @param {Data} data
 * @param {Burst} burst
 */
export function burstText(data, { fn, thread, range, length }) {
	const when = `${durationText(length)} at ${data.axis?.text(range[0])}`;

	return `${data.functions[fn].label} · ${when} · ${threadLabel(data, thread)}`;
}

/**
 * The whole name, unless template arguments would bury it.
 * @param {Func} func
 */
export function headline(func) {
	return func.name.length > LONG_NAME ? func.label : func.name;
}

/**
 * Where a function is, and what is odd about its name.
 * @param {Data} data
 * @param {Func} func
 */
export function functionNotes(data, func) {
	const place = [KIND_NAMES[func.kind], imageOf(data, func)?.name, func.scope];
	const notes = func.kind === Kind.GROUP ? [] : [place.filter(Boolean).join(' · ')];
	const meaning = func.kind === Kind.GROUP && GROUP_MEANINGS.get(func.name);

	if (meaning) notes.push(meaning);
	if (func.unresolved) notes.push(`No name: ${func.unresolved}`);
	if (func.aliases) notes.push(`Also called ${func.aliases.join(', ')}`);
	return notes;
}
