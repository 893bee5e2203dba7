// The flame chart: a thread's stacks in the order of time, callers above callees.

import { burstsIn } from './bursts.js';
import { partWithin } from './doubts.js';
import { fullFigure, functionNotes, headline } from './figures.js';
import { durationText } from './format.js';
import { FRAME_HEIGHT, NARROWEST_LABEL, fitName } from './paint.js';
import { schemeOf } from './palette.js';
import { BRIEF_GAP, forEachRun } from './pieces.js';
import { RULER_HEIGHT } from './ruler.js';
import { newSum } from './sum.js';
import { rowAdder } from './tally.js';
import { threadId, threadLabel } from './threads.js';
/** @import { Burst } from './bursts.js' */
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
		const gap = Math.max(ruler.perPixel, BRIEF_GAP);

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
		// A thread's name takes the place of its command.
		const rows = this.#callsOf(lane)
			.map((calls, depth) => ({ calls, y: top + depth * FRAME_HEIGHT }))
			.filter(
				({ y }, depth) =>
					y > -FRAME_HEIGHT && y < height + FRAME_HEIGHT && (depth || !lane.thread),
			);

		// A narrow match must not be drawn over.
		for (const { calls, y } of rows)
			for (const call of [...calls].sort((a, b) => +a.isMatch - +b.isMatch))
				this.#fill(context, lane, call, y);
		this.#paleGaps(context, lane, top, this.#callsOf(lane).length * FRAME_HEIGHT);
		for (const { calls, y } of rows)
			for (const call of calls.filter(({ fn }) => fn))
				this.#label(context, lane, call, y, bursts);
		if (!lane.thread) return;
		// The name stays in sight over the frames, once its own row has scrolled away.
		const name = threadLabel(model.tally.data, lane.thread);
		const y = Math.max(top, RULER_HEIGHT);
		const width = y > top ? context.measureText(name).width + 8 : ruler.right;

		if (y > top + (this.#callsOf(lane).length - 1) * FRAME_HEIGHT) return;
		context.fillStyle = palette.colour('panel');
		context.fillRect(0, y, width, FRAME_HEIGHT - 1);
		context.fillStyle = palette.colour('text');
		context.fillText(name, 4, y + FRAME_HEIGHT / 2);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Lane} lane
	 * @param {Call} call
	 * @param {number} top
	 */
	#fill(context, lane, call, top) {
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
		context.globalAlpha = 1;
	}

	/**
	 * Frames go on through a brief gap in the samples, or a thread that shares its CPU would be all
	 * bits without names.
	 * @param {CanvasRenderingContext2D} context
	 * @param {Lane} lane
	 * @param {number} top
	 * @param {number} height
	 */
	#paleGaps(context, lane, top, height) {
		const { palette, ruler } = this.scene;
		const [first, end] = lane.within(ruler.range);

		context.fillStyle = palette.colour('paper');
		context.globalAlpha = 0.55;
		for (let piece = first + 1; piece < end; piece++) {
			const left = ruler.xOf(lane.ends[piece - 1]);
			const width = ruler.xOf(lane.starts[piece]) - left;

			if (width >= 1) context.fillRect(left, top, width, height);
		}
		context.globalAlpha = 1;
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Lane} lane
	 * @param {Call} call
	 * @param {number} top
	 * @param {Burst[]} bursts Of the lane
	 */
	#label(context, lane, { fn, first, end, left, right, isMatch }, top, bursts) {
		const { model, palette } = this.scene;
		const { label } = model.tally.data.functions[fn];
		const burst = burstsIn(bursts, [lane.starts[first], lane.ends[end - 1]]).find(
			(each) => each.fn === fn,
		);

		context.fillStyle = palette.colour('text', 'paper', model.matches && !isMatch ? 0.35 : 0);
		if (right - left >= NARROWEST_LABEL)
			context.fillText(
				fitName(context, label, right - left - 8),
				left + 4,
				top + FRAME_HEIGHT / 2,
			);
		if (!burst) return;
		context.strokeStyle = palette.ofBurst(burst, model.bursts);
		context.lineWidth = 2;
		context.strokeRect(left, top + 1, right - left, FRAME_HEIGHT - 3);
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
