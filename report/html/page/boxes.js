// Where the frames of a flame graph go.

/** @import { Branch } from './branch.js' */

/**
 * @typedef {object} Box In pixels, and cut to the window.
 * @property {Branch} branch
 * @property {number} left
 * @property {number} right
 * @property {number} start Where it would be, uncut
 * @property {boolean} [isCrowd] It stands for its frame and the later siblings, all too narrow.
 */

const NARROWEST = 1.5;

/**
 * A row of boxes for each depth, from left to right.
 * @param {Branch} zoom
 * @param {number[]} lens The start and the width of that frame's part in the window, of 1
 * @param {number} width Of the window
 * @param {number} depth How many rows are wanted at most
 */
export function layOutBoxes(zoom, [from, span], width, depth) {
	const scale = width / span / zoom.width;
	/** @type {Box[][]} */
	const rows = [];

	for (let at = /** @type {Branch | null} */ (zoom); at; at = at.parent)
		rows.push([{ branch: at, left: 0, right: width, start: (-from * width) / span }]);
	rows.reverse();
	while (zoom.width > 0 && rows.length < depth) {
		/** @type {Box[]} */
		const row = [];

		for (const parent of rows[rows.length - 1]) {
			const children = parent.isCrowd ? [] : parent.branch.children;

			for (let i = 0, start = parent.start; i < children.length && start < width; i++) {
				const isCrowd = children[i].width * scale < NARROWEST;
				const branch = children[i];
				let end = start + branch.width * scale;

				while (isCrowd && ++i < children.length) end += children[i].width * scale;
				if (end > 0 && end - start >= NARROWEST / 3)
					row.push({
						branch,
						start,
						left: Math.max(start, 0),
						right: Math.min(end, width),
						isCrowd,
					});
				start = end;
			}
		}
		if (!row.length) break;
		rows.push(row);
	}
	return rows;
}
