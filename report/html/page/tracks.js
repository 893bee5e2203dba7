// A thread's track: when it ran, waited or stood in line for a CPU, and its bursts.

import { MS } from './axis.js';
import { PARTS } from './bars.js';
import { burstsIn } from './bursts.js';
import { clamp } from './dom.js';
import { burstText } from './figures.js';
import { durationText } from './format.js';
import { fitName } from './paint.js';
import { threadId, threadLabel } from './threads.js';
/** @import { LaneStyle, Scene } from './lanes.js' */
/** @import { Lane } from './pieces.js' */

const [LOWEST_TRACK, HIGHEST_TRACK] = [16, 34];
/** Of the innermost frames, in a tooltip. */
const FRAMES_TOLD = 8;
/** In pixels, however brief it is. */
const NARROWEST_BURST = 4;

/**
 * What fills a track: for a time, one thread's; else what few pixels of any lane exceed.
 * @param {Scene} scene
 */
function fullRate({ model: { measure }, ruler, lanes }) {
	if (measure.isTime && ruler.axis.timing.isTraced) return 1;
	const pixel = Math.max(ruler.perPixel, ruler.axis.step);
	const rates = [];

	for (const lane of lanes) {
		const [first, end] = lane.within(ruler.range);

		for (let piece = first, size = 0, from = lane.starts[first]; piece < end;) {
			for (const after = lane.groupEnd(piece); piece < after; piece++)
				size += lane.sizes[piece];
			if (piece < end && lane.starts[piece] - from < pixel) continue;
			rates.push(size / Math.max(lane.ends[piece - 1] - from, pixel));
			[size, from] = [0, lane.starts[piece]];
		}
	}
	return Float64Array.from(rates).sort()[Math.floor(rates.length * 0.98)] || 1;
}

/**
 * For each pixel, how much of the track's height each of the PARTS has.
 * @param {Scene} scene
 * @param {Lane} lane
 * @param {number} rate That fills it
 */
function columnsOf({ model, ruler }, lane, rate) {
	const columns = new Float32Array((ruler.right + 1) * PARTS.length);
	const [first, end] = lane.within(ruler.range);
	// From close by, the uneven spacing of samples would look like a changing load.
	const isClose =
		model.measure.isTime && lane.thread && Math.max(ruler.perPixel / 4, ruler.axis.step) <= MS;

	for (let piece = first; piece < end;) {
		// The order within a step is not known, so its pieces are stacked.
		const after = lane.groupEnd(piece);
		const [start, stop] = [lane.starts[piece], lane.ends[after - 1]];
		const [left, right] = [ruler.xOf(start), ruler.xOf(stop)];

		for (; piece < after; piece++) {
			const part = model.partOf(lane.rows[piece]);
			const size = isClose ? lane.ends[piece] - lane.starts[piece] : lane.sizes[piece] / rate;

			for (let x = Math.floor(left); part >= 0 && left < right && x < right; x++)
				columns[x * PARTS.length + part] +=
					(size / (stop - start)) * (Math.min(right, x + 1) - Math.max(left, x));
		}
	}
	return columns;
}

/**
 * @param {Scene} scene
 * @param {Lane} lane
 */
function burstBoxes({ model, ruler }, lane) {
	const own = model.bursts.filter(({ thread }) => thread === lane.thread);

	return burstsIn(own, ruler.range).map((burst) => {
		const [left, right] = burst.range.map((time) => ruler.xOf(time));

		return { burst, left, right: Math.max(right, left + NARROWEST_BURST) };
	});
}

/** @implements {LaneStyle} */
export class Tracks {
	/** @param {number} width */
	static left(width) {
		return Math.round(clamp(width / 4, 80, 150));
	}

	/** @param {Scene} scene */
	constructor(scene) {
		this.scene = scene;
		this.rate = fullRate(scene);
		this.height = clamp(
			Math.floor(scene.height / scene.lanes.length),
			LOWEST_TRACK,
			HIGHEST_TRACK,
		);
		this.keepsOrder = scene.lanes.length * this.height <= scene.height;
	}

	soughtIn() {
		return 0;
	}

	heightOf() {
		return this.height;
	}

	/** @param {Lane} lane */
	#label(lane) {
		const { data, tree } = this.scene.model.tally;

		return (
			threadLabel(data, lane.thread) || data.functions[tree.fn[tree.ofRow[lane.rows[0]]]].name
		);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Lane} lane
	 * @param {number} top
	 */
	draw(context, lane, top) {
		const { palette, ruler, model } = this.scene;
		const columns = columnsOf(this.scene, lane, this.rate);
		const colours = PARTS.map((part) => palette.colour(lane.thread ? part : 'alarm'));
		const height = this.height - 3;

		context.fillStyle = palette.colour('text');
		context.fillText(
			fitName(context, this.#label(lane), ruler.left - 6),
			0,
			top + height / 2 + 1,
		);
		context.fillStyle = palette.colour('panel');
		context.fillRect(ruler.left, top, ruler.right - ruler.left, height);
		for (let x = ruler.left; x < ruler.right; x++) {
			const parts = columns.subarray(x * PARTS.length, (x + 1) * PARTS.length);
			const scale =
				height /
				Math.max(
					parts.reduce((all, part) => all + part),
					1,
				);
			let free = height;

			parts.forEach((part, i) => {
				if (!part) return;
				// A brief run must not vanish among the waits.
				const pixels = Math.min(Math.max(part * scale, 1.5), free);

				context.fillStyle = colours[i];
				context.fillRect(x, top + (free -= pixels), 1, pixels);
			});
		}
		for (const { burst, left, right } of burstBoxes(this.scene, lane).reverse()) {
			context.strokeStyle = palette.ofBurst(burst, model.bursts);
			context.lineWidth = right - left > 3 * NARROWEST_BURST ? 1.5 : 3;
			context.strokeRect(left, top + 1, right - left, height - 2);
		}
		this.#nameBurst(context, lane, top + height / 2);
	}

	/**
	 * Only the lane's best, since names would cover the track.
	 * @param {CanvasRenderingContext2D} context
	 * @param {Lane} lane
	 * @param {number} middle
	 */
	#nameBurst(context, lane, middle) {
		const { palette, ruler, model } = this.scene;
		const [best] = burstBoxes(this.scene, lane);

		if (!best) return;
		const name = fitName(context, model.tally.data.functions[best.burst.fn].label, 160);
		const width = context.measureText(name).width + 6;
		const left =
			best.right + width < ruler.right
				? best.right + 2
				: Math.max(best.left - width - 2, ruler.left);

		context.fillStyle = palette.colour('paper');
		context.fillRect(left, middle - 7, width, 14);
		context.fillStyle = palette.colour('burst');
		context.fillText(name, left + 3, middle + 1);
	}

	/**
	 * @param {Lane} lane
	 * @param {number} x
	 * @returns {ReturnType<LaneStyle['spotAt']>}
	 */
	spotAt(lane, x) {
		const { model, ruler } = this.scene;
		const { data, tree } = model.tally;
		const title = this.#label(lane);

		if (x < ruler.left)
			return lane.thread ? { title, threads: threadId(data, lane.thread) } : { title };
		const time = ruler.timeAt(x);
		const [piece, end] = lane.within([time, time + ruler.perPixel + 1]);
		const burst = burstBoxes(this.scene, lane).find(
			(box) => x >= box.left - 2 && x <= box.right + 2,
		)?.burst;
		const figures = burst ? [['Burst', burstText(data, burst)]] : [];
		const frames = [];

		if (piece >= end)
			return { title, figures: [[ruler.axis.text(time), 'No sample'], ...figures], ...burst };
		const row = lane.rows[piece];
		const length = data.columns.rowLength[row];
		const waits = model.measure.waits?.includes(data.columns.rowSeries[row]);
		const state = waits ? `Waiting${length ? ` for ${durationText(length)}` : ''}` : 'Running';

		for (let node = tree.ofRow[row]; tree.parent[node]; node = tree.parent[node])
			frames.push(tree.fn[node]);
		return {
			title,
			notes: frames.slice(0, FRAMES_TOLD).map((fn) => data.functions[fn].label),
			figures: [[ruler.axis.text(time), lane.thread ? state : 'Not seen'], ...figures],
			fn: frames[0],
			...burst,
		};
	}
}
