// Figures as text, much as xprof's other reports write them.

/** @import { Measure } from './data.js' */

const grouped = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/**
 * @param {number} value
 * @param {number} count
 */
function digits(value, count) {
	return String(Number(value.toPrecision(count)));
}

/** @param {number} value */
export function countText(value) {
	return grouped.format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
	return `${countText(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} ns Not negative */
export function durationText(ns) {
	const seconds = Math.floor(ns / 1e9);
	const two = (/** @type {number} */ part) => String(Math.floor(part) % 60).padStart(2, '0');

	if (seconds >= 3600)
		return `${countText(Math.floor(seconds / 3600))} h ${two(seconds / 60)} min`;
	if (seconds >= 100) return `${Math.floor(seconds / 60)} min ${two(seconds)} s`;
	if (ns >= 999.5e6) return `${(ns / 1e9).toFixed(2)} s`;
	if (ns >= 999.5e3 || !ns) return `${digits(ns / 1e6, 3)} ms`;
	return ns >= 1000 ? `${digits(ns / 1e3, 3)} µs` : `${digits(ns, 3)} ns`;
}

/**
 * @param {number} value
 * @param {boolean} plus
 */
function signText(value, plus) {
	if (value < 0) return '−';
	return plus && value > 0 ? '+' : '';
}

/**
 * Counts of cycles would not fit a column.
 * @param {number} size From a million
 */
function largeText(size) {
	const rounded = Number(size.toPrecision(4));
	const power = Math.min(Math.floor(Math.log10(rounded) / 3), 6);

	return `${(rounded / 1000 ** power).toPrecision(4)} ${'MGTPE'[power - 2]}`;
}

/** @param {number} size Not negative */
function bytesText(size) {
	const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 6);

	return power
		? `${(size / 1024 ** power).toFixed(1)} ${'KMGTPE'[power - 1]}iB`
		: plural(Math.round(size), 'byte');
}

/**
 * @param {Measure} measure
 * @param {number} size
 */
function sizeText(measure, size) {
	if (measure.isShare) return percentText(size);
	if (measure.isTime) return durationText(size);
	if (measure.isBytes) return bytesText(size);
	if (size >= 999_999.5) return largeText(size);
	if (size >= 999.95) return countText(size);
	if (!measure.isRatio) return digits(size, 4);
	return size && size < 0.001 ? size.toExponential(2) : size.toFixed(4);
}

/**
 * @param {Measure} measure
 * @param {number} value
 * @param {boolean} [plus] Whether a positive one shows its sign
 */
export function valueText(measure, value, plus = false) {
	return Number.isFinite(value)
		? signText(value, plus) + sizeText(measure, Math.abs(value))
		: 'n/a';
}

/**
 * Rounding never makes a part look like none or all.
 * @param {number} share
 * @param {boolean} [plus]
 */
export function percentText(share, plus = false) {
	const size = Math.abs(share) * 100;

	if (!Number.isFinite(share)) return 'n/a';
	if (size && size < 0.005) return `${signText(share, plus)}<0.01%`;
	return `${signText(share, plus)}${(size < 100 - 1e-9 ? Math.min(size, 99.99) : size).toFixed(2)}%`;
}
