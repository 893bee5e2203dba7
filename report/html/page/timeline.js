// The timeline: all of the recording, and where in it the page's time is.

import { roundDown } from './axis.js';
import { Bars, LOSING, MATCHED, PARTS } from './bars.js';
import { burstsIn } from './bursts.js';
import { byId, freshContext, onKeys } from './dom.js';
import { RangeChooser } from './dragging.js';
import { burstText, fullFigure } from './figures.js';
import { valueText } from './format.js';
import { remember } from './model.js';
import { Palette } from './palette.js';
import { RULER_HEIGHT, Ruler } from './ruler.js';
import { valueOf } from './sum.js';
import { showTooltip } from './tooltip.js';
/** @import { Axis } from './axis.js' */
/** @import { Model } from './model.js' */
/** @import { Store } from './state.js' */

const MOST_BARS = 300;
/** Above the bars, for the marks of loss and of bursts. */
const MARK_HEIGHT = 7;

/**
 * The tooltip of a bar, or of a cell of the heat map.
 * @param {PointerEvent} event
 * @param {Model} model
 * @param {string} title
 * @param {number[]} range
 * @param {Bars} bars
 * @param {number} bar
 */
export function describeBar(event, { tally, bursts }, title, range, bars, bar) {
	const { data, measure } = tally;
	const matched = measure.isRatio ? 0 : bars.parts(bar)[MATCHED];
	const figures = [
		[measure.name, fullFigure(tally, bars.sum(bar), false)],
		['Matched', matched ? valueText(measure, matched) : ''],
		...burstsIn(bursts, range)
			.slice(0, 3)
			.map((burst) => ['Burst', burstText(data, burst)]),
	];
	const notes = [
		data.axis?.breaks.some((at) => at >= range[0] && at < range[1])
			? 'After a break in the recording'
			: '',
		bars.lost[bar] ? 'Samples were lost' : '',
		'Drag to select a time',
	];

	showTooltip(
		event,
		title,
		notes.filter(Boolean),
		figures.filter(([, text]) => text),
	);
}

export class Timeline {
	#strip = byId('timeline');
	#barsOf = remember(
		(/** @type {ConstructorParameters<typeof Bars>} */ ...all) => new Bars(...all),
	);

	/**
	 * @param {Store} store
	 * @param {Model} model
	 * @param {Axis} axis
	 */
	constructor(store, model, axis) {
		const size = axis.roundLength((axis.end - axis.start) / MOST_BARS);
		const from = roundDown(axis.start, size);
		const chooser = new RangeChooser(store, axis, this.#strip, {
			cellAt: (event) => this.#cellAt(event),
			describe: (event) => this.#describe(event),
			draw: () => this.#draw(),
		});

		this.model = model;
		this.axis = axis;
		this.chooser = chooser;
		this.grid = { from, to: axis.end, size, count: Math.ceil((axis.end - from) / size) };
		this.#strip.hidden = this.grid.count < 2;
		new ResizeObserver(() => this.#draw()).observe(this.#strip);
		onKeys(this.#strip, {
			ArrowLeft: (event) => chooser.step(event, -size, size),
			ArrowRight: (event) => chooser.step(event, size, size),
			Home: (event) => chooser.step(event, -Infinity, size),
			End: (event) => chooser.step(event, Infinity, size),
			Escape: () => chooser.choose([]),
		});
	}

	/** @param {Model} model */
	show(model) {
		const { axis } = this;
		const { range } = model.state;
		const [since, until] = range.map((time, i) => axis.offsetOf(time, i > 0) / 1e9);
		const options = axis.timing.isFromStart
			? ` This is --since +${since}s --until +${until}s`
			: '';

		this.model = model;
		byId('clear-time').hidden = !range.length;
		if (range.length) {
			byId('clear-time').textContent = `${axis.rangeText(range)} ✕`;
			byId('clear-time').title = `Select all of the time.${options}`;
		}
		this.#draw();
	}

	get #bars() {
		const { tally, measure, threads, partOf } = this.model;

		return this.#barsOf(tally.data, measure, threads, partOf, this.grid);
	}

	get #ruler() {
		return new Ruler(this.axis, this.axis.bounds([]), 0, this.#strip.clientWidth);
	}

	/** @param {PointerEvent} event */
	#cellAt({ clientX }) {
		const time = this.#ruler.timeAt(clientX - this.#strip.getBoundingClientRect().left);
		const start = roundDown(time, this.grid.size);

		return [start, start + this.grid.size];
	}

	/** @param {PointerEvent} event */
	#describe(event) {
		const { axis, grid } = this;
		const cell = this.#cellAt(event);
		const title = axis.rangeText(axis.bounds(axis.clip(cell)));

		describeBar(event, this.model, title, cell, this.#bars, (cell[0] - grid.from) / grid.size);
	}

	#draw() {
		const { clientWidth, clientHeight } = this.#strip;

		if (!clientWidth) return;
		const context = freshContext(byId('timeline-canvas'), clientWidth, clientHeight);
		const [palette, ruler] = [new Palette(), this.#ruler];
		const height = clientHeight - RULER_HEIGHT;

		this.#drawBars(context, palette, ruler, height);
		context.fillStyle = palette.colour('text');
		for (const time of this.axis.breaks) context.fillRect(ruler.xOf(time) - 1, 0, 1, height);
		for (const burst of [...this.model.bursts].reverse()) {
			const x = ruler.xOf((burst.range[0] + burst.range[1]) / 2);

			context.fillStyle = palette.ofBurst(burst, this.model.bursts);
			context.fill(new Path2D(`M${x - 4} 0h8l-4 ${MARK_HEIGHT}z`));
		}
		ruler.draw(context, palette, height);
		ruler.drawChoice(context, palette, this.chooser.dragged ?? this.model.state.range, height);
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Palette} palette
	 * @param {Ruler} ruler
	 * @param {number} height
	 */
	#drawBars(context, palette, ruler, height) {
		const [bars, { measure }, { from, size, count }] = [this.#bars, this.model, this.grid];
		const heights = Array.from({ length: count }, (_, bar) =>
			measure.isRatio
				? [valueOf(measure, bars.sum(bar)) || 0]
				: [...bars.parts(bar)].map((each, part) => (part === LOSING ? -each : each)),
		);
		const reach = (/** @type {number} */ sign) =>
			Math.max(
				...heights.map((parts) =>
					parts.reduce((all, each) => all + Math.max(sign * each, 0), 0),
				),
			);
		const scale = (height - MARK_HEIGHT) / (reach(1) + reach(-1) || 1);
		const zero = height - reach(-1) * scale;

		heights.forEach((parts, bar) => {
			const [left, right] = [bar, bar + 1].map((edge) =>
				Math.round(ruler.xOf(from + edge * size)),
			);
			const width = right - left - +(size / ruler.perPixel > 5);
			const ends = [zero, zero];

			parts.forEach((each, part) => {
				context.fillStyle = palette.colour(PARTS[part]);
				context.fillRect(left, ends[+(each < 0)], width, -each * scale);
				ends[+(each < 0)] -= each * scale;
			});
			context.fillStyle = palette.colour('alarm');
			if (bars.lost[bar]) context.fillRect(left, 0, right - left, 3);
		});
	}
}
