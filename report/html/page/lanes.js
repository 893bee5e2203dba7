// The pane of the tracks and of the flame chart. Threads lie one below another, and the page's time
// fills its width, so to zoom is to choose a time.

import { roundDown, roundUp } from './axis.js';
import { MATCHED, QUEUED } from './bars.js';
import { burstsIn } from './bursts.js';
import { Chart } from './chart.js';
import { byId, clamp, freshContext, onKeys } from './dom.js';
import { RangeChooser } from './dragging.js';
import { Palette } from './palette.js';
import { RULER_HEIGHT, Ruler } from './ruler.js';
import { hideTooltip, showTooltip } from './tooltip.js';
import { Tracks } from './tracks.js';
/** @import { Axis } from './axis.js' */
/** @import { Model } from './model.js' */
/** @import { Lane } from './pieces.js' */
/** @import { Store } from './state.js' */

/**
 * @typedef {object} Scene
 * @property {Model} model
 * @property {Lane[]} lanes Those that have something in the ruler's range
 * @property {Ruler} ruler
 * @property {Palette} palette
 * @property {number} height Of the window
 *
 * @typedef {object} Spot What is under the pointer: its tooltip, and what a click chooses.
 * @property {string} title
 * @property {string[]} [notes]
 * @property {string[][]} [figures]
 * @property {number} [fn]
 * @property {number[]} [range]
 * @property {string} [threads]
 *
 * @typedef {{lane: Lane, top: number, bottom: number}} Placed
 *
 * @typedef {object} LaneStyle
 * @property {boolean} keepsOrder All lanes are in sight, so none need come first.
 * @property {(lane: Lane) => number} heightOf
 * @property {(lane: Lane) => number} soughtIn How far down the chosen function or a match is
 * @property {(context: CanvasRenderingContext2D, lane: Lane, top: number) => void} draw
 * @property {(lane: Lane, x: number, y: number) => Spot | undefined} spotAt
 */

/** Of the window's time, for each press of an arrow. */
const KEY_MOVE = 0.1;
const WHEEL_REST_MS = 150;

/**
 * By what a search matches, then by their best bursts, then by how much they ran.
 * @param {Scene} scene
 */
function byInterest({ model, lanes, ruler }) {
	const bursts = burstsIn(model.bursts, ruler.range);
	const ranked = lanes.map((lane) => {
		const [first, end] = lane.within(ruler.range);
		let [matched, ran] = [0, 0];

		for (let piece = first; piece < end; piece++) {
			const part = model.partOf(lane.rows[piece]);

			if (part === MATCHED) matched += lane.sizes[piece];
			if (part >= 0 && part < QUEUED) ran += lane.sizes[piece];
		}
		return {
			lane,
			matched,
			ran,
			score: bursts.find((each) => each.thread === lane.thread)?.score ?? 0,
		};
	});

	ranked.sort((a, b) => b.matched - a.matched || b.score - a.score || b.ran - a.ran);
	return ranked.map(({ lane }) => lane);
}

/**
 * What was not seen comes last.
 * @param {Model} model
 * @param {Lane} lane
 */
function tidOf({ tally }, { thread }) {
	return thread ? (tally.data.threads[thread]?.tid ?? 0) : 2 ** 32;
}

export class Lanes {
	#pane = byId('lanes');
	/** @type {HTMLCanvasElement} */
	#canvas = byId('lanes-canvas');
	/** @type {{scene: Scene, style: LaneStyle, placed: Placed[]} | undefined} */
	#shown;
	/** @type {Map<Lane, number> | undefined} It outlasts a zoom, or lanes would jump about. */
	#ranks;
	/** @type {number[] | undefined} The wheel's time, which the rest of the page takes once it rests */
	#wheeled;
	#rest = 0;

	/**
	 * @param {Store} store
	 * @param {Model} model
	 * @param {Axis} axis
	 */
	constructor(store, model, axis) {
		const choose = (/** @type {number[]} */ range) => this.chooser.choose(range, 'time');
		const zoom = (/** @type {number} */ factor) =>
			choose(this.#zoomed(factor, (this.#range[0] + this.#range[1]) / 2));

		this.store = store;
		this.model = model;
		this.axis = axis;
		this.chooser = new RangeChooser(store, axis, this.#canvas, {
			cellAt: ({ offsetX }) => [0, 1].map((more) => this.#timeAt(offsetX) + more),
			describe: (event) => this.#describe(event),
			draw: () => this.#draw(),
			click: (event) => this.#click(event),
		});
		new ResizeObserver(() => this.#layOut()).observe(this.#pane);
		this.#pane.addEventListener('scroll', () => this.#draw());
		this.#canvas.addEventListener('wheel', (event) => this.#wheel(event), { passive: false });
		onKeys(this.#pane, {
			ArrowLeft: (event) => choose(this.#moved(-KEY_MOVE, event.shiftKey)),
			ArrowRight: (event) => choose(this.#moved(KEY_MOVE, event.shiftKey)),
			'+': () => zoom(0.5),
			'=': () => zoom(0.5),
			'-': () => zoom(2),
			Backspace: () => zoom(2),
		});
	}

	/** @param {Model} model */
	show(model) {
		const last = this.model;

		this.model = model;
		this.#wheeled = undefined;
		clearTimeout(this.#rest);
		if (
			model.state.view !== last.state.view ||
			model.matches !== last.matches ||
			model.measure !== last.measure ||
			model.bursts !== last.bursts ||
			model.threads !== last.threads ||
			model.state.range.length < last.state.range.length
		)
			this.forgetOrder();
		this.#layOut();
	}

	/** The next layout starts from the lane of most interest. */
	forgetOrder() {
		this.#ranks = undefined;
	}

	get #range() {
		return this.axis.bounds(this.#wheeled ?? this.model.state.range);
	}

	/** @param {number} x */
	#timeAt(x) {
		return this.#shown?.scene.ruler.timeAt(x) ?? 0;
	}

	#layOut() {
		const { model } = this;
		const { clientWidth, clientHeight } = this.#pane;
		const Style = model.state.view === 'chart' ? Chart : Tracks;

		if (!clientWidth) return;
		const ruler = new Ruler(this.axis, this.#range, Style.left(clientWidth), clientWidth);
		const lanes = model.lanes.filter((lane) => {
			const [first, end] = lane.within(ruler.range);

			return first < end && (!lane.thread || !model.threads || model.threads[lane.thread]);
		});
		const scene = {
			model,
			lanes,
			ruler,
			palette: new Palette(),
			height: clientHeight - RULER_HEIGHT,
		};
		/** @type {LaneStyle} */
		const style = new Style(scene);
		const isNew = !this.#ranks;
		const ranks = (this.#ranks ??= new Map(byInterest(scene).map((lane, i) => [lane, i])));
		const rankOf = (/** @type {Lane} */ lane) =>
			style.keepsOrder ? tidOf(model, lane) : (ranks.get(lane) ?? ranks.size);
		let bottom = RULER_HEIGHT;
		const placed = [...lanes]
			.sort((a, b) => rankOf(a) - rankOf(b))
			.map((lane) => ({
				lane,
				top: bottom,
				bottom: (bottom += style.heightOf(lane)),
			}));
		const sought = isNew && placed.length ? style.soughtIn(placed[0].lane) : 0;
		const top = isNew
			? sought > scene.height * 0.7
				? sought - scene.height / 2
				: 0
			: this.#sameTopIn(placed);

		this.#shown = { scene, style, placed };
		byId('lanes-extent').style.height = `${bottom}px`;
		byId('lanes-empty').hidden = lanes.length > 0;
		// The canvas itself would keep the pane scrolled beyond lanes that have shrunk.
		this.#pane.scrollTop = Math.min(top, bottom - clientHeight);
		this.#draw();
	}

	/**
	 * How far to scroll a new layout, so that the lanes in the window stay there.
	 * @param {Placed[]} placed
	 */
	#sameTopIn(placed) {
		const { scrollTop } = this.#pane;
		const now = new Map(placed.map((each) => [each.lane, each]));
		const old = this.#shown?.placed.find(
			({ lane, bottom }) => bottom > scrollTop + RULER_HEIGHT && now.has(lane),
		);

		return old ? scrollTop + (now.get(old.lane)?.top ?? 0) - old.top : 0;
	}

	#draw() {
		const { clientWidth, clientHeight, scrollTop } = this.#pane;

		if (!this.#shown || !clientWidth) return;
		const { scene, style, placed } = this.#shown;
		const { ruler, palette } = scene;
		const context = freshContext(this.#canvas, clientWidth, clientHeight);
		const below = placed.filter(({ top }) => top >= scrollTop + clientHeight).length;

		for (const { lane, top, bottom } of placed)
			if (bottom > scrollTop && top < scrollTop + clientHeight)
				style.draw(context, lane, top - Math.round(scrollTop));
		context.clearRect(0, 0, clientWidth, RULER_HEIGHT);
		ruler.draw(context, palette, 0);
		ruler.drawChoice(context, palette, this.chooser.dragged ?? [], clientHeight);
		byId('lanes-below').textContent = below ? `↓ ${below} more of ${placed.length}.` : '';
	}

	/** @param {PointerEvent} event */
	#spotAt({ offsetX, offsetY }) {
		const y = offsetY + this.#pane.scrollTop;
		const hit = this.#shown?.placed.find(({ top, bottom }) => y >= top && y < bottom);

		return offsetY < RULER_HEIGHT
			? undefined
			: hit && this.#shown?.style.spotAt(hit.lane, offsetX, y - hit.top);
	}

	/** @param {PointerEvent} event */
	#describe(event) {
		const spot = this.#spotAt(event);

		this.#canvas.style.cursor = spot?.range || spot?.threads ? 'pointer' : '';
		if (spot) showTooltip(event, spot.title, spot.notes ?? [], spot.figures ?? []);
		else hideTooltip();
	}

	/** @param {PointerEvent} event */
	#click(event) {
		const { state } = this.model;
		const { fn = state.fn, range, threads } = this.#spotAt(event) ?? {};

		if (threads) this.store.go({ threads: threads === state.threads ? '' : threads });
		else
			this.store.go({
				fn,
				range: range && !event.shiftKey ? this.axis.clip(range) : state.range,
			});
	}

	/** @param {WheelEvent} event */
	#wheel(event) {
		const { ctrlKey, metaKey, deltaX, deltaY, offsetX } = event;

		if (!ctrlKey && !metaKey && Math.abs(deltaX) <= Math.abs(deltaY)) return;
		const range =
			ctrlKey || metaKey
				? this.#zoomed(2 ** (clamp(deltaY, -60, 60) / 100), this.#timeAt(offsetX))
				: this.#moved(deltaX / this.#pane.clientWidth, false);

		event.preventDefault();
		hideTooltip();
		this.#wheeled = this.axis.clip(range);
		this.#layOut();
		clearTimeout(this.#rest);
		this.#rest = setTimeout(() => this.chooser.choose(range, 'time'), WHEEL_REST_MS);
	}

	/**
	 * A range within the recording.
	 * @param {number} from
	 * @param {number} length In whole steps
	 */
	#fitted(from, length) {
		const { start, end, step } = this.axis;
		const since = clamp(roundDown(from + step / 2, step), start, end - length);

		return [since, since + length];
	}

	/**
	 * @param {number} factor
	 * @param {number} time That stays where it is
	 */
	#zoomed(factor, time) {
		const [[from, to], { step }] = [this.#range, this.axis];
		const length = Math.max(
			(factor < 1 ? roundDown : roundUp)((to - from) * factor, step),
			step,
		);

		return this.#fitted(time - ((time - from) * length) / (to - from), length);
	}

	/**
	 * @param {number} part Of the window
	 * @param {boolean} onlyEnd
	 */
	#moved(part, onlyEnd) {
		const [[from, to], { step }] = [this.#range, this.axis];
		const by = Math.sign(part) * roundUp(Math.abs(part) * (to - from), step);

		return onlyEnd
			? [from, Math.max(to + by, from + step)]
			: this.#fitted(from + by, to - from);
	}
}
