// A state as the end of an address. Everything goes by its name there, since a page of another
// recording has other indexes.

import { SECOND } from './axis.js';
import { Kind, imageOf } from './data.js';
import { distinct } from './labels.js';
import { threadMask } from './threads.js';
/** @import { Data } from './data.js' */
/** @import { State } from './state.js' */

/**
 * @typedef {object} Codec
 * @property {(value: any) => string[]} write
 * @property {(texts: string[]) => unknown} read Undefined if the page has no such thing
 */

/**
 * Such as "parse@app@lexer.c". The root has the empty name.
 * @param {Data} data
 */
function functionNames(data) {
	const names = data.functions.map((func) =>
		[func.name, imageOf(data, func)?.name, func.scope, func.kind === Kind.INLINED && 'inlined']
			.filter(Boolean)
			.join('@'),
	);

	return distinct(['', ...names.slice(1)]);
}

/**
 * @param {string[]} names
 * @returns {Codec}
 */
function indexCodec(names) {
	const indexes = new Map(names.map((name, index) => [name, index]));

	return { write: (index) => [names[index]], read: ([name]) => indexes.get(name) };
}

/**
 * @param {(text: string) => unknown} isKnown
 * @returns {Codec}
 */
function textCodec(isKnown) {
	return { write: (text) => [text], read: ([text]) => (isKnown(text) ? text : undefined) };
}

/** @param {string[]} choices */
function choiceCodec(...choices) {
	return textCodec((text) => choices.includes(text));
}

/** @type {Codec} */
const SWITCH_CODEC = { write: (isOn) => [String(isOn)], read: ([text]) => text === 'true' };

/** @type {Codec} */
const LENS_CODEC = {
	write: (lens) => lens.map(String),
	read: (texts) => {
		const [from, span] = texts.map(Number);

		return from >= 0 && span >= 1e-6 && from + span < 1 + 1e-9 ? [from, span] : undefined;
	},
};

/**
 * In seconds, as after the plus sign of --since and --until.
 * @param {Data} data
 * @returns {Codec}
 */
function rangeCodec({ axis }) {
	return {
		write: (/** @type {number[]} */ range) => [
			range.map((time, i) => (axis?.offsetOf(time, i > 0) ?? 0) / SECOND).join('~'),
		],
		read: ([text]) => {
			const offsets = text.split('~').map((seconds) => Math.round(+seconds * SECOND));
			const range = axis?.clip(offsets.map((offset) => axis.timeOf(offset)));

			return range?.length ? range : undefined;
		},
	};
}

/**
 * @param {Data} data
 * @returns {Record<keyof State, Codec>}
 */
function codecsFor(data) {
	const fn = indexCodec(functionNames(data));
	const anyText = textCodec(() => true);

	return {
		measure: indexCodec(distinct(data.measures.map(({ name }) => name))),
		threads: textCodec((id) => threadMask(data, id)),
		range: rangeCodec(data),
		view: choiceCodec('flame', 'tracks', 'chart', 'heat'),
		inlines: SWITCH_CODEC,
		inverted: SWITCH_CODEC,
		fold: SWITCH_CODEC,
		focus: fn,
		callers: SWITCH_CODEC,
		zoom: {
			write: (path) => path.flatMap(fn.write),
			read: (names) => {
				const path = names.map((name) => fn.read([name]));

				return path.every(Boolean) ? path : undefined;
			},
		},
		lens: LENS_CODEC,
		fn,
		search: anyText,
		sort: anyText,
		colour: anyText,
		side: choiceCodec('both', 'old', 'new'),
		layout: choiceCodec('both', 'flame', 'table'),
		detail: choiceCodec('calls', 'source'),
	};
}

export class Addresses {
	/**
	 * @param {Data} data
	 * @param {State} first What an empty address stands for
	 */
	constructor(data, first) {
		this.first = first;
		this.codecs = /** @type {[keyof State, Codec][]} */ (Object.entries(codecsFor(data)));
	}

	/** @param {State} state */
	write(state) {
		const changed = this.codecs.flatMap(([key, { write }]) =>
			String(state[key]) === String(this.first[key])
				? []
				: write(state[key]).map((text) => [key, text]),
		);

		return `#${new URLSearchParams(changed)}`.replaceAll('%40', '@').replaceAll('%7E', '~');
	}

	/**
	 * What the page does not have is left at the whole, and listed in `unknown`.
	 * @param {string} hash
	 */
	read(hash) {
		const given = new URLSearchParams(hash.slice(1));
		const state = { ...this.first };
		/** @type {Map<string, Codec>} */
		const codecs = new Map(this.codecs);
		/** @type {Map<string, string>} */
		const unknown = new Map();

		// The theme is the reader's own choice.
		given.delete('theme');
		for (const key of given.keys()) {
			const value = codecs.get(key)?.read(given.getAll(key));

			if (value === undefined) unknown.set(key, `${key} ${given.getAll(key).join(' → ')}`);
			else Object.assign(state, { [key]: value });
		}
		// A zoom is a path from the focus, and a lens a part of the zoom.
		if (unknown.has('focus')) Object.assign(state, { focus: 0, zoom: [] });
		if (unknown.size) state.lens = [];
		return { state, unknown: [...unknown.values()] };
	}
}
