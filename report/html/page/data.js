// What xprof wrote into the page: the other side of data.c and values.c.

import { Axis } from './axis.js';
import { addLabels } from './labels.js';

/** As enum xp_code_kind. */
export const Kind = Object.freeze({ USER: 0, KERNEL: 1, JIT: 2, INLINED: 3, WAIT: 4, GROUP: 5 });

/** As enum xp_page_unseen. */
export const Unseen = Object.freeze({ LOST: 1, UNSAMPLED: 2, MINOR: 3 });

/**
 * @typedef {object} Func A function, or a group such as a command.
 * @property {number} kind
 * @property {string} name
 * @property {string} [brief] Without parameters and template arguments; a runtime's has its place
 * @property {string} label Not from xprof; see labels.js
 * @property {string[]} [aliases]
 * @property {string} [unresolved] Why it has no real name
 * @property {string} [scope] The file of a static function; the file and line of a runtime's
 * @property {number} [image]
 * @property {boolean} [unlisted] Kept out of the table
 *
 * @typedef {object} Change What a comparison found for a function's own code, or a total.
 * @property {number | null} before
 * @property {number | null} after
 * @property {number | null} error
 * @property {number} verdict
 *
 * @typedef {object} Measure An event or a metric; see struct xp_whole.
 * @property {string} name
 * @property {string | null} expression
 * @property {boolean} isTime
 * @property {boolean} [isBytes]
 * @property {boolean} [isShare] In a comparison with --normalize
 * @property {boolean} isMetric
 * @property {boolean} isRatio
 * @property {boolean} hasGains
 * @property {boolean} hasLosses
 * @property {number[]} unseen
 * @property {number} lost
 * @property {number} lostBelow
 * @property {{series: number, above: number, below: number, period: number}[]} terms
 * @property {number[]} [waits] Those of its series that are time off the CPU
 * @property {string[]} [caveats]
 * @property {(Change & {fn: number})[]} [changes] Only in a comparison
 * @property {Change} [total] Likewise; of all samples, whatever the filters
 *
 * @typedef {object} Side A profile. A comparison has two, the old one first.
 * @property {string} target
 * @property {number} samples
 * @property {number} lost
 * @property {number} unreadable
 * @property {number} truncated
 * @property {number} elapsedNs
 * @property {boolean} hasCallers
 *
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {number} side
 * @property {Record<number, string>} [lines] Those near hot ones
 * @property {string[]} [warnings]
 *
 * @typedef {{command: string, process?: number, pid?: number, tid?: number, name?: string}} Thread
 *
 * @typedef {'siteFunction' | 'siteFile' | 'siteLine' | 'nodeClimb' | 'nodeSite' | 'rowNode' |
 *   'rowThread' | 'rowStart' | 'rowLength' | 'rowSeries' | 'rowCount' | 'rowWeight' |
 *   'rowCancelled' | 'rowBelow' | 'rowVariance' | 'rowIncomplete' | 'rowUnseen' |
 *   'doubtStart' | 'doubtLength' | 'doubtShare' | 'doubtWeight' | 'doubtGrain' | 'doubtSeries' |
 *   'doubtUnseen' | 'doubtIdle'} ColumnName
 *
 * @typedef {object} Data
 * @property {Side[]} sides
 * @property {Axis} [axis] Made from xprof's `timing`; a comparison has none
 * @property {Measure[]} measures
 * @property {Func[]} functions
 * @property {{path: string, name: string, noLines: string | null}[]} images
 * @property {(Thread | null)[]} threads
 * @property {SourceFile[]} files
 * @property {boolean} hasCallers False if either side lacks them
 * @property {boolean} hasSource
 * @property {string[]} facts
 * @property {string[]} caveats
 * @property {string[]} [filters] The options that left samples out of a report
 * @property {{inlines: boolean, byTotal: boolean, roots: number[], callers: boolean}} [first]
 * @property {Record<ColumnName, Int32Array | Float64Array>} columns See tables.h, rows.h and struct
 *   xp_doubt. A site's file is its index plus 1, or 0; a node's climb is the distance to its parent.
 */

/** @param {string} text */
async function inflate(text) {
	const raw = atob(text);
	const bytes = new Uint8Array(raw.length);

	for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
	return new Response(stream).arrayBuffer();
}

/**
 * @param {ArrayBuffer} buffer
 * @param {Int32Array | Float64Array} column Is filled
 */
function readColumn(buffer, column) {
	const bytes = new Uint8Array(buffer);
	const view = new DataView(buffer);

	for (let i = 0, at = 0; i < column.length; i++) {
		let value = bytes[at] & 127;

		for (let unit = 128; bytes[at++] > 127; unit *= 128) value += (bytes[at] & 127) * unit;
		column[i] = value === 1 ? view.getFloat64(at, true) : value / 2;
		if (value === 1) at += 8;
	}
	return column;
}

/**
 * @param {string} json
 * @returns {Promise<Data>}
 */
export async function readData(json) {
	const data = JSON.parse(json);

	addLabels(data.functions);
	await Promise.all(
		Object.keys(data.columns).map(async (name) => {
			const { length, packed } = data.columns[name];
			const Column = /^(site|node)/.test(name) ? Int32Array : Float64Array;

			data.columns[name] = readColumn(await inflate(packed), new Column(length));
		}),
	);

	// Each row comes with its distance from the one before.
	const { rowStart } = data.columns;
	for (let row = 1; row < rowStart.length; row++) rowStart[row] += rowStart[row - 1];
	if (data.timing) data.axis = new Axis(data.timing, rowStart);
	return data;
}

/** @param {Data} data */
export function isComparison(data) {
	return data.sides.length === 2;
}

/**
 * @param {Data} data
 * @param {Func} func
 */
export function imageOf(data, func) {
	return func.image === undefined ? undefined : data.images[func.image];
}
