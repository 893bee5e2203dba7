// The choices of commands, processes and threads.

import { partWithin } from './doubts.js';
import { distinct } from './labels.js';
import { FIELDS, newSum } from './sum.js';
import { rowAdder } from './tally.js';
/** @import { Data, Measure } from './data.js' */
/** @import { Sum } from './sum.js' */

/**
 * @typedef {object} ThreadChoice
 * @property {string} id
 * @property {string} label
 * @property {Sum} sum
 * @property {Map<string, ThreadChoice>} parts
 */

/** @type {WeakMap<Data, {id: string, label: string}[][]>} */
const knownChoices = new WeakMap();

/**
 * For each thread the choices that it is in, the widest first. An id holds in a page of another
 * recording as far as names can: a thread's has its number only if its name is not its own.
 * @param {Data} data
 */
function listChoices({ threads }) {
	const names = threads.map((thread) => `${thread?.command}/${thread?.name || 'thread'}`);
	const numbered = new Set(distinct(names));
	const threadIds = distinct(
		names.map((name, i) => (numbered.has(`${name} #2`) ? `${name} ${threads[i]?.tid}` : name)),
	);
	const keys = threads.map((thread) => `${thread?.process} ${thread?.command}`);
	const pids = new Map(
		threads.map((thread, i) => [keys[i], `${thread?.command}/${thread?.pid}`]),
	);
	const distinctPids = distinct([...pids.values()]);
	const processIds = new Map([...pids.keys()].map((key, i) => [key, distinctPids[i]]));

	return threads.map((thread, i) => {
		if (!thread) return [];
		const command = { id: `command ${thread.command}`, label: thread.command };

		if (thread.process === undefined) return [command];
		return [
			command,
			{ id: `process ${processIds.get(keys[i])}`, label: `pid ${thread.pid}` },
			{ id: `thread ${threadIds[i]}`, label: `${thread.name || 'thread'} ${thread.tid}` },
		];
	});
}

/** @param {Data} data */
function choicesOf(data) {
	const choices = knownChoices.get(data) ?? listChoices(data);

	knownChoices.set(data, choices);
	return choices;
}

/**
 * Of the narrowest choice that a thread is in; empty for thread 0.
 * @param {Data} data
 * @param {number} thread
 */
export function threadLabel(data, thread) {
	return choicesOf(data)[thread].at(-1)?.label ?? '';
}

/**
 * Likewise.
 * @param {Data} data
 * @param {number} thread
 */
export function threadId(data, thread) {
	return choicesOf(data)[thread].at(-1)?.id ?? '';
}

/**
 * Null for all threads.
 * @param {Data} data
 * @param {string} id
 */
export function threadMask(data, id) {
	const mask = Uint8Array.from(choicesOf(data), (own) => +own.some((choice) => choice.id === id));

	return mask.includes(1) ? mask : null;
}

/**
 * The choice of all, with the others as its parts.
 * @param {Data} data
 * @param {Measure} measure
 * @param {number[]} range
 */
export function threadChoices(data, measure, range) {
	const [from, to] = range;
	const sums = new Float64Array(data.threads.length * FIELDS);
	const add = rowAdder(data, measure, null, range);
	/** @type {ThreadChoice} */
	const all = { id: '', label: 'All', sum: newSum(), parts: new Map() };

	data.columns.rowThread.forEach((thread, row) =>
		add(row, sums, thread * FIELDS, partWithin(data, row, from, to)),
	);
	choicesOf(data).forEach((choices, thread) => {
		const addTo = (/** @type {ThreadChoice} */ { sum }) =>
			sum.forEach((_, field) => (sum[field] += sums[thread * FIELDS + field]));
		let at = all;

		addTo(all);
		for (const { id, label } of choices) {
			const part = at.parts.get(id) ?? { id, label, sum: newSum(), parts: new Map() };

			at.parts.set(id, part);
			addTo(part);
			at = part;
		}
	});
	return all;
}
