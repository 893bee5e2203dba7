// The marks of time that the timeline, the tracks, the chart and the heat map share.

import { MS, roundUp } from './axis.js';
/** @import { Axis } from './axis.js' */
/** @import { Palette } from './palette.js' */

export const RULER_HEIGHT = 15;

/** Time along a canvas. */
export class Ruler {
	/**
	 * @param {Axis} axis
	 * @param {number[]} range
	 * @param {number} left
	 * @param {number} right
	 */
	constructor(axis, [from, to], left, right) {
		this.axis = axis;
		this.range = [from, to];
		this.left = left;
		this.right = right;
		this.perPixel = (to - from) / (right - left);
	}

	/**
	 * What lies outside comes to the edge.
	 * @param {number} time
	 */
	xOf(time) {
		return Math.min(this.left + Math.max(time - this.range[0], 0) / this.perPixel, this.right);
	}

	/**
	 * Likewise.
	 * @param {number} x
	 */
	timeAt(x) {
		return Math.min(
			this.range[0] + Math.max(x - this.left, 0) * this.perPixel,
			this.range[1] - 1,
		);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Palette} palette
	 * @param {number} top
	 * @param {number} [least] Between two marks
	 */
	draw(context, palette, top, least = 0) {
		const { axis } = this;
		const [from, to] = this.range;

		context.save();
		context.font = context.font.replace(/^\d+px/, '10px');
		context.fillStyle = palette.colour('dim');
		const room = context.measureText(axis.text(to, true)).width + 45;
		const spacing = axis.roundLength(Math.max(room * this.perPixel, least));
		const phase = axis.isRelative ? 0 : (axis.clockMs(0) % (spacing / MS)) * MS;

		for (let time = roundUp(from + phase, spacing) - phase; time < to; time += spacing) {
			const [x, text] = [this.xOf(time), axis.text(time)];

			if (x + context.measureText(text).width + 4 > this.right) break;
			context.fillRect(Math.round(x), top + 1, 1, RULER_HEIGHT - 3);
			context.fillText(text, x + 4, top + RULER_HEIGHT / 2 + 1);
		}
		context.restore();
	}

	/**
	 * Pales what is outside a range.
	 * @param {CanvasRenderingContext2D} context
	 * @param {Palette} palette
	 * @param {number[]} range
	 * @param {number} height
	 */
	drawChoice(context, palette, range, height) {
		if (!range.length) return;
		const [left, right] = range.map((time) => this.xOf(time));

		context.fillStyle = palette.colour('paper');
		context.globalAlpha = 0.6;
		context.fillRect(this.left, 0, left - this.left, height);
		context.fillRect(right, 0, this.right - right, height);
		context.globalAlpha = 1;
		context.strokeStyle = palette.colour('accent');
		context.lineWidth = 2;
		context.strokeRect(left, 1, right - left, height - 1);
	}
}
