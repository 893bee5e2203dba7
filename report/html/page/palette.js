// Colours, which page.css defines for both themes. Gains and losses are orange and blue, which
// stay apart under every common kind of colour blindness.

import { Kind } from './data.js';
import { clamp } from './dom.js';
import { KIND_NAMES } from './figures.js';
import {
	OLD_SIZE,
	ROWS,
	SIZE,
	WAITED,
	changeOf,
	estimate,
	isSigned,
	judgedChange,
	valueOf,
} from './sum.js';
/** @import { Burst } from './bursts.js' */
/** @import { Func, Measure } from './data.js' */
/** @import { Sum } from './sum.js' */
/** @import { Tally } from './tally.js' */

/** The class, and the custom property, of each kind. */
export const KIND_STYLES = ['user', 'kernel', 'jit', 'inlined', 'wait', 'group'];

/**
 * A way to colour frames. One with a `lean`, from -1 to 1, goes by that and not by their kind.
 * @typedef {object} Scheme
 * @property {string} id
 * @property {string} title
 * @property {[string, string][]} legend A class and its meaning
 * @property {(tally: Tally, sum: Sum) => number} [lean]
 */

/**
 * @param {number} change
 * @param {Sum} sum
 */
function relativeChange(change, sum) {
	return change / Math.max(sum[OLD_SIZE], sum[SIZE] - sum[OLD_SIZE]);
}

/**
 * @param {Tally} tally
 * @param {Sum} sum
 */
function leanOfChange({ measure }, sum) {
	return measure.isRatio
		? changeOf(measure, sum) / Math.abs(valueOf(measure, sum, true))
		: relativeChange(changeOf(measure, sum), sum);
}

/**
 * The total may change beyond noise while no function does.
 * @param {Tally} tally
 * @param {Sum} sum
 */
function explainsTotal({ measure, whole, total }, sum) {
	const part = measure.isRatio ? sum[SIZE] / whole[SIZE] : 1;

	return !!total && total.verdict * changeOf(measure, sum) * part > (total.error ?? 0);
}

/** @type {Scheme} */
const BY_KIND = {
	id: 'kind',
	title: 'Kind of code',
	legend: KIND_STYLES.slice(0, Kind.GROUP).map((style, kind) => [style, KIND_NAMES[kind]]),
};

/** @type {Scheme} */
const BY_VERDICT = {
	id: 'value',
	title: 'Changes beyond noise',
	legend: [
		['gain', 'Grew'],
		['loss', 'Shrank'],
		['even', 'Within noise'],
	],
	lean: (tally, sum) => {
		const { measure, whole, total } = tally;

		if (sum[ROWS] === whole[ROWS]) return total?.verdict ? leanOfChange(tally, sum) : 0;
		if (explainsTotal(tally, sum)) return leanOfChange(tally, sum);
		const lean = relativeChange(judgedChange(measure, sum), sum);

		// A colour may not stand for a speck of the frame.
		return Math.abs(lean) < 0.01 ? 0 : lean;
	},
};

/** @type {Scheme} */
const BY_CHANGE = {
	id: 'change',
	title: 'All changes',
	legend: [
		['gain', 'More'],
		['loss', 'Less'],
	],
	lean: leanOfChange,
};

/** @type {Scheme} */
const BY_SIGN = {
	id: 'value',
	title: 'Sign',
	legend: [
		['gain', 'Positive'],
		['loss', 'Negative'],
		['even', 'Like zero'],
	],
	lean: ({ measure }, sum) =>
		estimate(measure, sum).likeZero ? 0 : valueOf(measure, sum) / sum[SIZE],
};

/** @type {Scheme} */
const BY_STATE = {
	id: 'state',
	title: 'On or off the CPU',
	legend: [
		['gain', 'Mostly running'],
		['loss', 'Mostly waiting'],
	],
	lean: (_, sum) => 1 - (2 * sum[WAITED]) / sum[SIZE],
};

/** @type {Scheme} */
const BY_RATIO = {
	id: 'value',
	title: 'Ratio',
	legend: [
		['gain', 'Above the whole'],
		['loss', 'Below'],
		['even', 'Within its error'],
	],
	lean: ({ measure, shown }, sum) => {
		const { value, error } = estimate(measure, sum);
		const usual = valueOf(measure, shown);

		if (Math.abs(value - usual) <= error) return 0;
		return (value - usual) / Math.max(Math.abs(value), Math.abs(usual));
	},
};

/**
 * Those that suit a tally, the usual one first.
 * @param {Tally} tally
 */
export function schemesFor({ measure, changes }) {
	if (measure.changes) return [...(changes.size ? [BY_VERDICT] : []), BY_CHANGE, BY_KIND];
	if (measure.isRatio) return [BY_RATIO, BY_KIND];
	if (isSigned(measure)) return [BY_SIGN, BY_KIND];
	return measure.isMetric && measure.waits?.length ? [BY_KIND, BY_STATE] : [BY_KIND];
}

/**
 * @param {Tally} tally
 * @param {string} id
 */
export function schemeOf(tally, id) {
	const schemes = schemesFor(tally);

	return schemes.find((scheme) => scheme.id === id) ?? schemes[0];
}

/** @param {Measure} measure */
export function hasTwoColours(measure) {
	return !!measure.changes || isSigned(measure);
}

/**
 * Whether it stands for the wait of a thread that could have run.
 * @param {Func} func
 */
export function isQueue({ kind, name }) {
	return kind === Kind.WAIT && (name === '[waiting for a CPU]' || name === '[waiting to start]');
}

/** @param {string} text */
function scatter(text) {
	let hash = 7;

	for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
	return (hash >>> 8) / 2 ** 24;
}

/** The colours of the present theme, for a canvas. */
export class Palette {
	#style = getComputedStyle(document.documentElement);
	/** @type {Map<string, number[]>} */
	#known = new Map();

	/** @param {string} name Of a custom property that is written as #rrggbb */
	#parts(name) {
		let parts = this.#known.get(name);

		if (!parts) {
			const hex = this.#style.getPropertyValue(`--${name}`).trim();

			parts = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
			this.#known.set(name, parts);
		}
		return parts;
	}

	/**
	 * @param {string} name
	 * @param {string} [other]
	 * @param {number} [part] How much of the other it has
	 */
	colour(name, other = name, part = 0) {
		const to = this.#parts(other);

		return `rgb(${this.#parts(name).map((from, i) => Math.round(from + (to[i] - from) * part))})`;
	}

	/**
	 * A function keeps its shade, in every view and on every page. Kernel code in which threads
	 * mostly wait has the colour of waiting, as in the timeline.
	 * @param {Func} func
	 * @param {Sum} sum Of its frame
	 */
	ofFunction(func, sum) {
		const waits = func.kind === Kind.KERNEL && sum[WAITED] > sum[SIZE] / 2;
		const style = KIND_STYLES[waits ? Kind.WAIT : func.kind];

		if (isQueue(func)) return this.colour('queued', 'wait', 0.4);
		if (func.unresolved) return this.colour(style, 'group', 0.55);
		return this.colour(style, `${style}-shade`, scatter(func.name));
	}

	/**
	 * @param {Burst} burst
	 * @param {Burst[]} bursts The best first
	 */
	ofBurst({ score }, [best]) {
		return this.colour('paper', 'burst', (score / best.score) ** 1.3);
	}

	/** @param {number} lean */
	ofLean(lean) {
		const strength = lean ? 0.12 + 0.88 * Math.sqrt(clamp(Math.abs(lean), 0, 1)) : 0;

		return this.colour('even', lean < 0 ? 'loss' : 'gain', strength);
	}
}
