// The flame chart: a thread's stacks in the order of time, callers above callees.

import { MS } from './axis.js';
import { burstsIn } from './bursts.js';
import { fullFigure, functionNotes, headline } from './figures.js';
import { durationText } from './format.js';
import { FRAME_HEIGHT, NARROWEST_LABEL, fitName } from './paint.js';
import { schemeOf } from './palette.js';
import { forEachRun } from './pieces.js';
import { newSum, runsAndWaits } from './sum.js';
import { partWithin, rowAdder } from './tally.js';
import { threadId, threadLabel } from './threads.js';
/** @import { LaneStyle, Scene } from './lanes.js' */
/** @import { Lane } from './pieces.js' */
/** @import { Sum } from './sum.js' */

/**
 * @typedef {object} Call A run of pieces; or, with `fn` 0, several that are too narrow to draw.
 * @property {number} fn
 * @property {number} first
 * @property {number} end
 * @property {number} left
 * @property {number} right
 * @property {boolean} isMatch
 * @property {Sum} [sum]
 */

/** In pixels. */
const NARROWEST_CALL = 1;
const UNSAMPLED_GAP = 3 * MS;

/** @implements {LaneStyle} */
export class Chart {
	keepsOrder = false;
	/** @type {Map<Lane, Call[][]>} By depth */
	#calls = new Map();

	static left() {
		return 0;
	}

	/** @param {Scene} scene */
	constructor(scene) {
		const { tally, measure, state } = scene.model;

		this.scene = scene;
		this.add = rowAdder(tally.data, measure, null);
		this.scheme = schemeOf(tally, state.colour);
	}

	/** @param {Lane} lane */
	heightOf(lane) {
		const { ofRow, depth } = this.scene.model.tally.tree;
		const [first, end] = lane.within(this.scene.ruler.range);
		let deepest = 0;

		for (let piece = first; piece < end; piece++)
			deepest = Math.max(deepest, depth[ofRow[lane.rows[piece]]]);
		return deepest * FRAME_HEIGHT + 4;
	}

	/** @param {Lane} lane */
	soughtIn(lane) {
		const { fn } = this.scene.model.state;
		const isSought = (/** @type {Call} */ call) => call.isMatch || (fn > 0 && call.fn === fn);

		return (
			Math.max(
				this.#callsOf(lane).findIndex((calls) => calls.some(isSought)),
				0,
			) * FRAME_HEIGHT
		);
	}

	/** @param {Lane} lane */
	#callsOf(lane) {
		const { model, ruler } = this.scene;
		const rows = this.#calls.get(lane) ?? [];

		if (rows.length) return rows;
		// A gap that is too narrow to see would only break a frame into bits without names. Where
		// waits are known, a brief one is running that no sample fell in.
		const gap = Math.max(ruler.perPixel, runsAndWaits(model.measure) ? UNSAMPLED_GAP : 0);

		forEachRun(
			model.tally.tree,
			lane,
			lane.within(ruler.range),
			gap,
			(fn, depth, first, end) => {
				const left = ruler.xOf(lane.starts[first]);
				const right = ruler.xOf(lane.ends[end - 1]);
				const isMatch = !!model.matches?.has[fn];
				const isNarrow = right - left < NARROWEST_CALL;
				const last = (rows[depth] ??= []).at(-1);

				if (
					isNarrow &&
					last &&
					!last.fn &&
					last.isMatch === isMatch &&
					left - last.right < 1
				)
					last.right = right;
				else rows[depth].push({ fn: isNarrow ? 0 : fn, first, end, left, right, isMatch });
			},
		);
		this.#calls.set(lane, rows);
		return rows;
	}

	/**
	 * @param {Lane} lane
	 * @param {Call} call
	 */
	#sumOf(lane, call) {
		const { data } = this.scene.model.tally;
		const [from, to] = this.scene.ruler.range;

		if (call.sum) return call.sum;
		call.sum = newSum();
		for (const row of lane.rows.slice(call.first, call.end))
			this.add(row, call.sum, 0, partWithin(data, row, from, to));
		return call.sum;
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Lane} lane
	 * @param {number} top
	 */
	draw(context, lane, top) {
		const { model, palette, ruler, height } = this.scene;
		const bursts = model.bursts.filter(({ thread }) => thread === lane.thread);

		this.#callsOf(lane).forEach((calls, depth) => {
			const y = top + depth * FRAME_HEIGHT;

			if (y < -FRAME_HEIGHT || y > height + FRAME_HEIGHT || (!depth && lane.thread)) return;
			// A narrow match must not be drawn over.
			for (const call of [...calls].sort((a, b) => +a.isMatch - +b.isMatch))
				this.#drawCall(context, lane, call, y);
			for (const call of bursts.length ? calls : []) {
				const range = [lane.starts[call.first], lane.ends[call.end - 1]];
				const burst = burstsIn(bursts, range).find(({ fn }) => fn === call.fn);

				if (!burst) continue;
				context.strokeStyle = palette.ofBurst(burst, model.bursts);
				context.lineWidth = 2;
				context.strokeRect(call.left, y + 1, call.right - call.left, FRAME_HEIGHT - 3);
			}
		});
		if (!lane.thread) return;
		context.fillStyle = palette.colour('panel');
		context.fillRect(0, top, ruler.right, FRAME_HEIGHT - 1);
		context.fillStyle = palette.colour('text');
		context.fillText(threadLabel(model.tally.data, lane.thread), 4, top + FRAME_HEIGHT / 2);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Lane} lane
	 * @param {Call} call
	 * @param {number} top
	 */
	#drawCall(context, lane, call, top) {
		const { model, palette } = this.scene;
		const func = model.tally.data.functions[call.fn];
		const width = call.right - call.left;

		context.globalAlpha = model.matches && !call.isMatch ? 0.35 : 1;
		if (call.isMatch) context.fillStyle = palette.colour('match');
		else if (!call.fn) context.fillStyle = palette.colour('group-shade');
		else if (this.scheme.lean)
			context.fillStyle = palette.ofLean(
				this.scheme.lean(model.tally, this.#sumOf(lane, call)),
			);
		else context.fillStyle = palette.ofFunction(func, this.#sumOf(lane, call));
		context.fillRect(call.left, top, Math.max(width - +(width > 3), 1), FRAME_HEIGHT - 1);
		context.globalAlpha = model.matches && !call.isMatch ? 0.65 : 1;
		context.fillStyle = palette.colour('text');
		if (call.fn && width >= NARROWEST_LABEL)
			context.fillText(
				fitName(context, func.label, width - 8),
				call.left + 4,
				top + FRAME_HEIGHT / 2,
			);
		context.globalAlpha = 1;
	}

	/**
	 * @param {Lane} lane
	 * @param {number} x
	 * @param {number} y
	 * @returns {ReturnType<LaneStyle['spotAt']>}
	 */
	spotAt(lane, x, y) {
		const { model, ruler } = this.scene;
		const { data, measure } = model.tally;
		const depth = Math.floor(y / FRAME_HEIGHT);
		const thread = threadLabel(data, lane.thread);
		const call = this.#callsOf(lane)[depth]?.find(({ left, right }) => x >= left && x < right);

		if (!depth && lane.thread) return { title: thread, threads: threadId(data, lane.thread) };
		if (!call) return undefined;
		if (!call.fn)
			return { title: 'Narrow frames', range: [ruler.timeAt(x - 20), ruler.timeAt(x + 20)] };
		const func = data.functions[call.fn];
		const range = [lane.starts[call.first], lane.ends[call.end - 1]];
		const [from, to] = [Math.max(range[0], ruler.range[0]), Math.min(range[1], ruler.range[1])];

		return {
			title: headline(func),
			notes: [...functionNotes(data, func), thread],
			figures: [
				['From', `${ruler.axis.text(from)}, for ${durationText(to - from)}`],
				[measure.name, fullFigure(model.tally, this.#sumOf(lane, call), false)],
			],
			fn: call.fn,
			range: [from, to],
		};
	}
}
