// Draws the boxes of a flame graph.

import { briefFigure } from './figures.js';
import { Palette, schemeOf } from './palette.js';
import { SIZE, WEIGHT, isSigned, marginMark } from './sum.js';
/** @import { Box } from './boxes.js' */
/** @import { Branch } from './branch.js' */
/** @import { Model } from './model.js' */

export const FRAME_HEIGHT = 19;
const LABEL_MARGIN = 4;
export const NARROWEST_LABEL = 26;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} room
 */
function fitText(context, text, room) {
	let [fits, tooLong] = [0, Math.min(text.length, room)];

	if (text.length < room && context.measureText(text).width <= room) return text;
	while (tooLong - fits > 1) {
		const length = (fits + tooLong) >> 1;

		if (context.measureText(`${text.slice(0, length)}…`).width <= room) fits = length;
		else tooLong = length;
	}
	return fits > 2 ? `${text.slice(0, fits).replace(/[\ud800-\udbff]$/, '')}…` : '';
}

/** As in xp_label_unqualify(): the package, the place and the class. */
const DOTTED_CUTS = [
	/^([a-z]\w*\.)+(?=[A-Z][\w$]*\.[\w$<])/,
	/(?<=^[A-Z_][\w$]*\.[\w$<.>]+) \[\S+\.\w+(:\d+)?]$/,
	/^[A-Z][\w$]*\.(?!(cold|part|isra|constprop|lto_priv|llvm)\b)(?=[A-Za-z_$<])/,
];

/**
 * A name's scopes go first, from the outermost, as its end tells more.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
export function fitName(context, name, room) {
	const scope = /^…?(\w+(<\.\.\.>)?|\(anonymous namespace\))::/;

	for (const cut of DOTTED_CUTS)
		if (cut.test(name) && context.measureText(name).width > room) name = name.replace(cut, '');
	while (scope.test(name) && context.measureText(name).width > room)
		name = name.replace(scope, '…');
	return fitText(context, name, room);
}

export class FlamePainter {
	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Model} model
	 */
	constructor(context, model) {
		this.context = context;
		this.model = model;
		this.palette = new Palette();
		this.scheme = schemeOf(model.tally, model.state.colour);
	}

	/**
	 * @param {Box} box
	 * @param {number} top
	 */
	frame(box, top) {
		const { context, palette } = this;
		const { tally, matches, zoom } = this.model;
		const { branch, left } = box;
		const width = box.right - left - (box.right - left > 3 ? 1 : 0.3);

		if (box.isCrowd) {
			this.#crowd(box, top);
			return;
		}
		const lean = this.scheme.lean?.(tally, branch.total);
		const isMatch = matches?.has[branch.fn];

		context.globalAlpha = branch.depth < zoom.depth ? 0.55 : 1;
		if (matches) context.globalAlpha = isMatch ? 1 : 0.3;
		if (lean !== undefined) context.fillStyle = palette.ofLean(lean);
		else if (isMatch) context.fillStyle = palette.colour('match');
		else context.fillStyle = palette.ofFunction(tally.data.functions[branch.fn], branch.total);
		context.fillRect(left, top, width, FRAME_HEIGHT - 1);
		if (isSigned(tally.measure) && !tally.measure.changes)
			this.#balance(branch, left, top, width);
		if (isMatch && lean !== undefined) this.outline(box, top, 'match-edge', 2);
		context.globalAlpha = matches && !isMatch ? 0.65 : 1;
		if (width >= NARROWEST_LABEL) this.#label(branch, left, top, width);
		context.globalAlpha = 1;
	}

	/**
	 * A low bar, of which a search lights the part that it matches.
	 * @param {Box} box
	 * @param {number} top
	 */
	#crowd({ branch, left, right }, top) {
		const { matches } = this.model;
		const siblings = matches && branch.parent ? branch.parent.children : [];
		const crowd = siblings.slice(siblings.indexOf(branch));
		const widthOf = (/** @type {Branch[]} */ some) =>
			some.reduce((all, { width }) => all + width, 0);
		const lit = widthOf(crowd.filter(({ fn }) => matches?.has[fn])) / widthOf(crowd);

		this.context.fillStyle = this.palette.colour('group-shade');
		this.context.fillRect(left, top, right - left, FRAME_HEIGHT / 3);
		this.context.fillStyle = this.palette.colour('match');
		if (lit)
			this.context.fillRect(left, top, Math.max(lit * (right - left), 1), FRAME_HEIGHT / 3);
	}

	/**
	 * A strip that is cut into gains and losses, which shows them even where they cancel.
	 * @param {Branch} branch
	 * @param {number} left
	 * @param {number} top
	 * @param {number} width
	 */
	#balance({ total }, left, top, width) {
		const gains = (width * (1 + total[WEIGHT] / total[SIZE])) / 2;

		this.context.fillStyle = this.palette.colour('gain-edge');
		this.context.fillRect(left, top + FRAME_HEIGHT - 3, gains, 2);
		this.context.fillStyle = this.palette.colour('loss-edge');
		this.context.fillRect(left + gains, top + FRAME_HEIGHT - 3, width - gains, 2);
	}

	/**
	 * @param {Branch} branch
	 * @param {number} left
	 * @param {number} top
	 * @param {number} width
	 */
	#label(branch, left, top, width) {
		const { context } = this;
		const { tally } = this.model;
		const func = tally.data.functions[branch.fn];
		const room = width - 2 * LABEL_MARGIN;
		const name = fitName(context, func.label, room);
		const mark = branch.isSelf ? '' : marginMark(tally.measure, tally.whole, branch.total);
		const figure = mark + briefFigure(tally, branch.total);
		const middle = top + FRAME_HEIGHT / 2 - (isSigned(tally.measure) ? 1.5 : 0);

		context.fillStyle = this.palette.colour('text');
		context.textAlign = 'left';
		context.fillText(name, left + LABEL_MARGIN, middle);
		if (context.measureText(`${name}   ${figure}`).width > room) return;
		context.globalAlpha *= 0.75;
		context.textAlign = 'right';
		context.fillText(figure, left + width - LABEL_MARGIN, middle);
	}

	/**
	 * @param {Box} box
	 * @param {number} top
	 * @param {string} colour
	 * @param {number} thickness
	 */
	outline({ left, right }, top, colour, thickness) {
		this.context.strokeStyle = this.palette.colour(colour);
		this.context.lineWidth = thickness;
		this.context.strokeRect(
			left + thickness / 2,
			top + thickness / 2,
			Math.max(right - left - 1 - thickness, 0),
			FRAME_HEIGHT - 1 - thickness,
		);
	}
}
