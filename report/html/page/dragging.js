// Choosing the page's time in a view that has it in cells, with the pointer or the keys.

import { roundDown } from './axis.js';
import { byId, clamp } from './dom.js';
import { hideTooltip, showTooltip } from './tooltip.js';
/** @import { Axis } from './axis.js' */
/** @import { Store } from './state.js' */

/**
 * @typedef {object} Cells
 * @property {(event: PointerEvent) => number[]} cellAt
 * @property {(event: PointerEvent) => void} describe
 * @property {() => void} draw
 * @property {(event: PointerEvent) => void} [click] If that is not to choose a cell
 */

/** In pixels. */
const LEAST_DRAG = 4;

/**
 * @param {number[]} one
 * @param {number[]} other
 */
function joined(one, other) {
	return [Math.min(one[0], other[0]), Math.max(one[1], other[1])];
}

export class RangeChooser {
	/** @type {{event: PointerEvent, cell: number[]} | undefined} */
	#pressed;
	/** @type {number[] | undefined} */
	dragged;
	/** Whether Shift and the arrows move the start of the range, and not its end. */
	#movesStart = false;

	/**
	 * @param {Store} store
	 * @param {Axis} axis
	 * @param {HTMLElement} canvas
	 * @param {Cells} cells
	 */
	constructor(store, axis, canvas, cells) {
		this.store = store;
		this.axis = axis;
		this.cells = cells;
		canvas.addEventListener('pointerdown', (event) => {
			if (event.button) return;
			canvas.setPointerCapture(event.pointerId);
			this.#pressed = { event, cell: cells.cellAt(event) };
		});
		canvas.addEventListener('pointermove', (event) => this.#move(event));
		canvas.addEventListener('pointerup', (event) => this.#release(event));
		canvas.addEventListener('pointercancel', () => {
			this.#pressed = this.dragged = undefined;
			cells.draw();
		});
		canvas.addEventListener('pointerleave', hideTooltip);
	}

	/** @param {PointerEvent} event */
	#move(event) {
		const pressed = this.#pressed;
		const distance = pressed
			? Math.hypot(event.x - pressed.event.x, event.y - pressed.event.y)
			: 0;

		if (!pressed || (!this.dragged && distance < LEAST_DRAG)) {
			this.cells.describe(event);
			return;
		}
		this.dragged = this.axis.bounds(
			this.axis.clip(joined(pressed.cell, this.cells.cellAt(event))),
		);
		this.cells.draw();
		showTooltip(event, this.axis.rangeText(this.dragged), [], []);
	}

	/**
	 * A click in the range clears it.
	 * @param {PointerEvent} event
	 */
	#release(event) {
		const [cell, dragged] = [this.#pressed?.cell, this.dragged];
		const [from, to] = this.store.state.range;

		this.#pressed = this.dragged = undefined;
		hideTooltip();
		if (!cell) return;
		if (dragged) this.choose(dragged);
		else if (this.cells.click) this.cells.click(event);
		else this.choose(cell[0] >= from && cell[1] <= to ? [] : cell);
	}

	/**
	 * @param {number[]} range
	 * @param {string} [gesture]
	 */
	choose(range, gesture) {
		this.store.go({ range: this.axis.clip(range) }, gesture);
		byId('spoken').textContent = this.axis.rangeText(this.axis.bounds(this.store.state.range));
	}

	/**
	 * Moves to another cell, or with Shift moves one end of the range there.
	 * @param {KeyboardEvent} event
	 * @param {number} by
	 * @param {number} size Of a cell
	 */
	step({ shiftKey }, by, size) {
		const { range } = this.store.state;
		const [first, last] = [this.axis.start, this.axis.end - 1].map((at) => roundDown(at, size));
		const ends = [range[0], range[1] - 1].map((at) => roundDown(at, size));
		const [anchor, moving] = this.#movesStart ? ends.reverse() : ends;
		const entry = by > 0 === Number.isFinite(by) ? first : last;
		const next = range.length ? clamp(moving + by, first, last) : entry;
		const other = shiftKey && range.length ? anchor : next;

		this.#movesStart = next < other;
		this.choose(joined([next, next + size], [other, other + size]), 'time');
	}
}
