// The heat map: a column for each second, and a row for each offset within the second. What happens
// every second makes a line across it, and what has another period a slope.

import { MS, SECOND, roundDown, roundUp } from './axis.js';
import { Bars, GAINED, LOSING, MATCHED, QUEUED, WAITING } from './bars.js';
import { byId, clamp, freshContext, onKeys } from './dom.js';
import { RangeChooser } from './dragging.js';
import { durationText, valueText } from './format.js';
import { remember } from './model.js';
import { Palette } from './palette.js';
import { RULER_HEIGHT, Ruler } from './ruler.js';
import { SIZE, isSigned, runsAndWaits, valueOf } from './sum.js';
import { describeBar } from './timeline.js';
/** @import { Axis } from './axis.js' */
/** @import { Data, Measure } from './data.js' */
/** @import { Model } from './model.js' */
/** @import { Store } from './state.js' */

const OFFSETS_WIDTH = 46;
const SMALLEST_CELL = 3;
const FINEST_CELL = 10 * MS;

/**
 * @param {Data} data
 * @param {Measure} measure
 * @param {Uint8Array | null} threads
 * @param {Model['partOf']} partOf
 * @param {number} from
 * @param {number} to
 * @param {number} size Of a cell
 * @param {number} seconds In a column
 */
function cellsFor(data, measure, threads, partOf, from, to, size, seconds) {
	const rows = SECOND / size;
	const count = ((to - from) / SECOND / seconds) * rows;
	// Running and waiting together are the same at every moment.
	const runs = runsAndWaits(measure);
	const cellPart = (/** @type {number} */ row) => {
		const part = partOf(row);

		return runs && (part === WAITING || part === QUEUED) ? -1 : part;
	};

	return new Bars(
		data,
		measure,
		threads,
		cellPart,
		{ from, to, size, count },
		(stretch) => roundDown(stretch / seconds, rows) + (stretch % rows),
	);
}

export class HeatMap {
	#pane = byId('heat');
	#cellsOf = remember(cellsFor);
	/** The seconds that it shows, how many of them a column has, and the length of a cell. */
	#shape = { from: 0, to: 0, seconds: 1, size: SECOND };

	/**
	 * @param {Store} store
	 * @param {Model} model
	 * @param {Axis} axis
	 */
	constructor(store, model, axis) {
		const chooser = new RangeChooser(store, axis, this.#pane, {
			cellAt: (event) => this.#cellAt(event).range,
			describe: (event) => this.#describe(event),
			draw: () => this.#draw(),
		});
		const step = (/** @type {KeyboardEvent} */ event, /** @type {number} */ by) =>
			chooser.step(event, by, this.#shape.size);

		this.model = model;
		this.axis = axis;
		this.chooser = chooser;
		new ResizeObserver(() => this.#draw()).observe(this.#pane);
		onKeys(this.#pane, {
			ArrowUp: (event) => step(event, -this.#shape.size),
			ArrowDown: (event) => step(event, this.#shape.size),
			ArrowLeft: (event) => step(event, -SECOND),
			ArrowRight: (event) => step(event, SECOND),
			Home: (event) => step(event, -Infinity),
			End: (event) => step(event, Infinity),
		});
	}

	/** @param {Model} model */
	show(model) {
		this.model = model;
		this.#draw();
	}

	/** If the seconds do not all fit, it shows those round the page's time, or several in a column. */
	#fit() {
		const { axis } = this;
		const { clientWidth, clientHeight } = this.#pane;
		const room = Math.floor((clientWidth - OFFSETS_WIDTH) / SMALLEST_CELL) * SECOND;
		const [start, end] = [roundDown(axis.start, SECOND), roundUp(axis.end, SECOND)];
		const [since, until] = axis.bounds(this.model.state.range);
		const chosen = roundUp(until, SECOND) - roundDown(since, SECOND);
		const length = Math.min(Math.max(chosen, room), end - start);
		const seconds = Math.ceil(length / room);
		const least = (SMALLEST_CELL * SECOND) / (clientHeight - RULER_HEIGHT);
		let size = axis.roundLength(clamp(least, FINEST_CELL, SECOND));
		let from = this.#shape.from;

		if (SECOND % size) size = axis.step;
		if (from > since || from + length < until)
			from = roundDown(since, SECOND) - roundDown((length - chosen) / 2, SECOND);
		from = clamp(from, start, end - length);
		this.#shape = { from, to: from + roundUp(length, seconds * SECOND), seconds, size };
	}

	get #cells() {
		const { tally, measure, threads, partOf } = this.model;
		const { from, to, size, seconds } = this.#shape;

		return this.#cellsOf(tally.data, measure, threads, partOf, from, to, size, seconds);
	}

	get #ruler() {
		const { from, to } = this.#shape;

		return new Ruler(this.axis, [from, to], OFFSETS_WIDTH, this.#pane.clientWidth);
	}

	/** @param {number} offset Within the second */
	#yOf(offset) {
		return RULER_HEIGHT + (offset / SECOND) * (this.#pane.clientHeight - RULER_HEIGHT - 1);
	}

	/**
	 * A cell of several seconds is no one range, so it stands for all of its column.
	 * @param {PointerEvent} event
	 */
	#cellAt({ clientX, clientY }) {
		const { left, top, height } = this.#pane.getBoundingClientRect();
		const { from, seconds, size } = this.#shape;
		const column = roundDown(this.#ruler.timeAt(clientX - left) - from, seconds * SECOND);
		const down = (clientY - top - RULER_HEIGHT) / (height - RULER_HEIGHT - 1);
		const offset = roundDown(clamp(down * SECOND, 0, SECOND - 1), size);
		const start = from + column + (seconds > 1 ? 0 : offset);

		return {
			range: [start, start + (seconds > 1 ? seconds * SECOND : size)],
			offset,
			index: (column / seconds + offset) / size,
		};
	}

	/** @param {PointerEvent} event */
	#describe(event) {
		const { range, offset, index } = this.#cellAt(event);
		const { seconds, size } = this.#shape;
		const each =
			seconds > 1 ? `${offset / MS} to ${(offset + size) / MS} ms of each second from ` : '';

		describeBar(
			event,
			this.model,
			each + this.axis.rangeText(range),
			range,
			this.#cells,
			index,
		);
	}

	/** @param {number} cell */
	#valueAt(cell) {
		const { measure, matches } = this.model;
		const [sum, parts] = [this.#cells.sum(cell), this.#cells.parts(cell)];

		if (measure.isRatio) return valueOf(measure, sum) || 0;
		if (isSigned(measure)) return parts[GAINED] - parts[LOSING];
		return matches ? parts[MATCHED] : sum[SIZE];
	}

	#draw() {
		const { clientWidth, clientHeight } = this.#pane;

		if (clientWidth < 2 * OFFSETS_WIDTH) return;
		this.#fit();
		const context = freshContext(byId('heat-canvas'), clientWidth, clientHeight);
		const [palette, ruler] = [new Palette(), this.#ruler];
		const { bursts, state } = this.model;

		this.#drawCells(context, palette, ruler);
		ruler.draw(context, palette, 0, SECOND);
		context.font = context.font.replace(/^\d+px/, '10px');
		context.fillStyle = palette.colour('dim');
		for (let ms = 0; ms < 1000; ms += clientHeight > 300 ? 100 : 200)
			context.fillText(`${ms} ms`, 0, this.#yOf(ms * MS) + 5);
		context.lineWidth = 2;
		for (const burst of [...bursts].reverse()) {
			context.strokeStyle = palette.ofBurst(burst, bursts);
			this.#outline(context, ruler, burst.range);
		}
		context.strokeStyle = palette.colour('accent');
		this.#outline(context, ruler, this.chooser.dragged ?? state.range);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Palette} palette
	 * @param {Ruler} ruler
	 */
	#drawCells(context, palette, ruler) {
		const { measure, matches } = this.model;
		const { from, seconds, size } = this.#shape;
		const { lost } = this.#cells;
		const values = Array.from(lost, (_, cell) => this.#valueAt(cell));
		const most = values.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
		const sizes = values.filter(Boolean).map(Math.abs);
		// An even load is not to look like one great spike.
		const full = Math.max(
			most,
			matches ? 0 : (1.5 * sizes.reduce((all, each) => all + each, 0)) / sizes.length,
		);
		const strongest = matches && !isSigned(measure) ? 'match-edge' : 'gain-edge';

		values.forEach((value, cell) => {
			const [column, offset] = [
				roundDown(cell * size, SECOND) * seconds,
				(cell * size) % SECOND,
			];
			const edges = [column, column + seconds * SECOND].map((at) => ruler.xOf(from + at));
			const [left, right] = edges.map(Math.round);
			const [top, bottom] = [offset, offset + size].map((at) => Math.round(this.#yOf(at)));
			// The square keeps a rise in a high load visible.
			const strength = value ? 0.1 + 0.9 * (value / full) ** 2 : 0;

			context.fillStyle = palette.colour(
				'panel',
				value < 0 ? 'loss-edge' : strongest,
				strength,
			);
			context.fillRect(left, top, right - left - +(right - left > 8), bottom - top);
			context.fillStyle = palette.colour('alarm');
			if (lost[cell]) context.fillRect(left, top, 1, bottom - top);
		});
		byId('heat-scale').textContent =
			`Strongest: ${valueText(measure, most)}${matches ? ' matched' : ''} in ${durationText(size)}` +
			(seconds > 1
				? `, added up over the ${seconds} seconds of a column. A shorter range has a column for each.`
				: '.');
	}

	/**
	 * A range runs down one column and on into the next.
	 * @param {CanvasRenderingContext2D} context
	 * @param {Ruler} ruler
	 * @param {number[]} range
	 */
	#outline(context, ruler, [since, until]) {
		const [first, last] = [roundDown(since, SECOND), roundDown(until - 1, SECOND)];
		const [top, bottom] = [this.#yOf(0), this.#yOf(SECOND)];
		const [start, end] = [this.#yOf(since - first), this.#yOf(until - last)];
		const [a, b, c, d] = [first, first + SECOND, last, last + SECOND].map((at) =>
			ruler.xOf(at),
		);

		if (!(a < d)) return;
		context.stroke(
			new Path2D(
				first === last
					? `M${a} ${start}H${b}V${end}H${a}z`
					: `M${a} ${start}H${b}V${top}H${d}V${end}H${c}V${bottom}H${a}z`,
			),
		);
	}
}
