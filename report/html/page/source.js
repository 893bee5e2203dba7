// A function's source, with the samples of each line.

import { partCell } from './calls.js';
import { imageOf } from './data.js';
import { addBar, byId, make, makeButton } from './dom.js';
import { valueText } from './format.js';
import { ROWS, SIZE, valueOf } from './sum.js';
/** @import { Row } from './columns.js' */
/** @import { SourceFile } from './data.js' */
/** @import { Sum } from './sum.js' */
/** @import { Tally } from './tally.js' */

/** As in excerpts.c. */
const CONTEXT_LINES = 12;

/**
 * Lines move between builds, so in a comparison a line has its own side's value and no change.
 * @param {Tally} tally
 * @param {SourceFile | undefined} file
 * @param {Sum | undefined} sum
 * @param {Sum} all
 * @param {boolean} isTotal
 */
function lineCell(tally, file, sum, all, isTotal) {
	const { measure } = tally;

	if (!sum?.[ROWS]) return make('td', { class: 'figure' });
	if (!measure.changes || !file) return partCell('td', tally, sum, all, isTotal);
	const text = valueText(measure, valueOf(measure, sum, file.side === 0));
	return addBar(make('td', { class: 'figure' }, text), sum[SIZE] / all[SIZE], false);
}

/**
 * @param {SourceFile | undefined} file
 * @param {Iterable<number>} sampled
 */
function linesToShow(file, sampled) {
	const lines = new Set(sampled);

	for (const line of [...lines].filter(Boolean))
		for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++)
			if (file?.lines?.[near] !== undefined) lines.add(near);
	return [...lines].sort((a, b) => a - b);
}

/**
 * @param {Tally} tally
 * @param {SourceFile | undefined} file
 * @param {Map<number, Row>} sampled By line
 */
function fileNotes({ data }, file, sampled) {
	if (!file) return [];
	const notes = [...(file.warnings ?? [])];
	const lacksText = [...sampled.keys()].some((line) => line && file.lines?.[line] === undefined);

	if (!data.hasSource) notes.push('The page was made without source text.');
	else if (lacksText && !notes.length)
		notes.push("The page has the text of hot functions only; 'xprof annotate' shows any.");
	return notes.map((note) =>
		make('tr', {}, make('td', { colspan: 4 }, make('p', { class: 'caveat' }, note))),
	);
}

/**
 * Brings a line into the pane.
 * @param {string} kind 'hottest' by Self, or 'heaviest' by Total
 */
export function revealLine(kind) {
	const body = byId('details-body');
	const row = body.querySelector(`.${kind}`);

	if (!row) return;
	const line = row.getBoundingClientRect();
	const { top, bottom } = body.getBoundingClientRect();
	const covered = row.closest('table')?.tHead?.offsetHeight ?? 0;

	if (line.bottom > bottom || line.top < top + covered)
		body.scrollTop += (line.top + line.bottom - (top + covered + bottom)) / 2;
}

/**
 * @param {Tally} tally
 * @param {SourceFile | undefined} file
 * @param {Map<number, Row>} sampled
 * @param {Sum} all
 * @param {Record<string, Row>} marked By the kind that revealLine() takes
 */
function listing(tally, file, sampled, all, marked) {
	const side = file && tally.measure.changes ? ['Old: ', 'New: '][file.side] : '';
	const path = file ? side + file.path : 'Without a source file';
	const { hasCallers } = tally.data;
	const jump = (/** @type {string} */ title, /** @type {string} */ kind) =>
		makeButton(title, () => revealLine(kind), {
			title: `Go to the line with the most ${title}`,
		});
	const titles = [
		jump('Self', 'hottest'),
		hasCallers ? jump('Total', 'heaviest') : '',
		'Line',
		path,
	].map((title) => make('th', {}, title));
	const head = make('thead', {}, ...fileNotes(tally, file, sampled), make('tr', {}, ...titles));
	const body = make('tbody');

	linesToShow(file, sampled.keys()).forEach((line, i, lines) => {
		const row = sampled.get(line);
		const classes = [
			row && 'sampled',
			...Object.keys(marked).filter((kind) => marked[kind] === row),
			line > lines[i - 1] + 1 && 'apart',
		];

		body.append(
			make(
				'tr',
				{ class: classes.filter(Boolean).join(' '), 'data-line': line },
				lineCell(tally, file, row?.self, all, false),
				lineCell(tally, file, hasCallers ? row?.total : undefined, all, true),
				make('td', { class: 'figure dim' }, String(line || '?')),
				make('td', { class: 'code' }, file?.lines?.[line] ?? ''),
			),
		);
	});
	return make('table', { class: 'listing' }, head, body);
}

/**
 * @param {Tally} tally
 * @param {number} fn
 * @param {Sum} total Of the function
 */
export function sourceView(tally, fn, total) {
	const { data, tree } = tally;
	const { siteFile, siteLine } = data.columns;
	const sites = tally.groupBy((node) => tree.site[node], tree.nodesOf(fn));
	/** @type {Map<number, Map<number, Row>>} */
	const files = new Map();
	const [heaviest] = sites.sort((a, b) => b.total[SIZE] - a.total[SIZE]);
	const [hottest] = sites.sort((a, b) => b.self[SIZE] - a.self[SIZE]);

	for (const site of sites) {
		const lines = files.get(siteFile[site.key]) ?? new Map();

		files.set(siteFile[site.key], lines.set(siteLine[site.key], site));
	}
	if (![...files.keys()].some(Boolean)) {
		const why = imageOf(data, data.functions[fn])?.noLines;

		return make('p', { class: 'dim' }, `No source lines${why ? `: ${why}` : ''}.`);
	}
	return make(
		'div',
		{ id: 'source' },
		...[...files].map(([number, sampled]) =>
			listing(tally, data.files[number - 1], sampled, total, { hottest, heaviest }),
		),
	);
}
