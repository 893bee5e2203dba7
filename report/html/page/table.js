// The table of functions. Only the rows in its window exist as elements.

import { sortingOf } from './columns.js';
import { imageOf } from './data.js';
import { addBar, byId, clamp, make, makeButton, onKeys } from './dom.js';
import { KIND_NAMES } from './figures.js';
import { KIND_STYLES, hasTwoColours } from './palette.js';
import { graphOf } from './state.js';
import { ROWS } from './sum.js';
/** @import { Column, Row } from './columns.js' */
/** @import { Func } from './data.js' */
/** @import { Model } from './model.js' */
/** @import { Store } from './state.js' */

/** As in page.css. */
const ROW_HEIGHT = 22;

/**
 * A function's name, after a mark of its kind.
 * @param {Func} func
 */
export function functionLabel(func) {
	const mark = make('i', {
		class: `mark ${KIND_STYLES[func.kind]}`,
		title: KIND_NAMES[func.kind],
	});

	return [mark, make('span', { title: func.name }, func.label)];
}

export class Table {
	#pane = byId('table');
	/** @type {Model | undefined} */
	#drawn;

	/**
	 * @param {Store} store
	 * @param {Model} model
	 */
	constructor(store, model) {
		const page = () => Math.floor(this.#pane.clientHeight / ROW_HEIGHT) - 2;

		this.store = store;
		this.model = model;
		new ResizeObserver(() => this.#drawRows()).observe(this.#pane);
		this.#pane.addEventListener('scroll', () => this.#drawRows());
		byId('table-rows').addEventListener('click', ({ target, detail }) => {
			const fn = Number(/** @type {Element} */ (target).closest('tr')?.dataset.fn);

			if (fn && detail > 1) this.#focusOn(fn);
			else if (fn) store.go({ fn }, 'row');
		});
		onKeys(this.#pane, {
			ArrowUp: () => this.#step(-1),
			ArrowDown: () => this.#step(1),
			PageUp: () => this.#step(-page()),
			PageDown: () => this.#step(page()),
			Home: () => this.#step(-Infinity),
			End: () => this.#step(Infinity),
			Enter: ({ target }) =>
				target instanceof HTMLButtonElement ? target.click() : this.#focusOn(this.model.fn),
		});
	}

	/** @param {Model} model */
	show(model) {
		const last = this.#drawn;
		const resorted = model.state.sort !== last?.state.sort;

		this.model = this.#drawn = model;
		if (model.columns !== last?.columns || resorted) this.#drawTitles();
		if (model.rows !== last?.rows) this.#pane.scrollTop = 0;
		else if (model.fn === last.fn && !resorted) return;
		this.#drawRows();
		if (model.fn !== last?.fn) this.#reveal();
	}

	get #index() {
		return this.model.rows.findIndex((row) => row.key === this.model.fn);
	}

	/** @param {number} fn */
	#focusOn(fn) {
		if (fn) this.store.go(graphOf(this.model.state, fn, this.model.inverted));
	}

	/** @param {number} step */
	#step(step) {
		const { rows } = this.model;

		if (rows.length)
			this.store.go({ fn: rows[clamp(this.#index + step, 0, rows.length - 1)].key }, 'row');
	}

	#reveal() {
		const pane = this.#pane;
		const top = this.#index * ROW_HEIGHT;

		if (top < 0) return;
		pane.scrollTop = clamp(pane.scrollTop, top + 2 * ROW_HEIGHT + 2 - pane.clientHeight, top);
		this.#drawRows();
	}

	#drawTitles() {
		const { columns, state } = this.model;
		const sorting = sortingOf(columns, state.sort);
		const hadFocus = byId('table-titles').contains(document.activeElement);
		const titles = columns.map((column) => {
			const isSorted = column === sorting.column;
			const rising = sorting.reversed === !!(column.text ?? column.rank);
			const sort = isSorted && !sorting.reversed ? `-${column.id}` : column.id;
			const order = rising ? 'ascending' : 'descending';

			return make(
				'th',
				{
					class: column.style,
					'data-column': column.id,
					'aria-sort': isSorted ? order : undefined,
				},
				makeButton(column.title, () => this.store.go({ sort }, 'sort'), {
					title: column.help,
				}),
			);
		});

		byId('table-titles').replaceChildren(...titles);
		if (hadFocus) titles[columns.indexOf(sorting.column)].querySelector('button')?.focus();
	}

	#drawRows() {
		const { rows, fn } = this.model;
		const { scrollTop, clientHeight } = this.#pane;
		const first = clamp(Math.floor(scrollTop / ROW_HEIGHT) - 10, 0, rows.length);
		const shown = rows.slice(first, first + clientHeight / ROW_HEIGHT + 20);
		const spacer = (/** @type {number} */ count) => {
			const row = make('tr', { 'aria-hidden': true, class: 'spacer' });

			row.style.height = `${count * ROW_HEIGHT}px`;
			return row;
		};

		byId('table-rows').replaceChildren(
			spacer(first),
			...shown.map((row, i) => this.#makeRow(row, first + i)),
			spacer(rows.length - first - shown.length),
		);
		byId('table-empty').hidden = rows.length > 0;
		byId('table-grid').setAttribute('aria-rowcount', String(rows.length + 1));
		byId('table-grid').setAttribute('aria-activedescendant', `function-${fn}`);
	}

	/**
	 * @param {Row} row
	 * @param {number} index
	 */
	#makeRow(row, index) {
		const { columns, tally, fn } = this.model;
		const attributes = {
			id: `function-${row.key}`,
			'data-fn': row.key,
			'data-verdict': tally.changes.get(row.key)?.verdict,
			'aria-rowindex': index + 2,
			'aria-selected': row.key === fn,
		};

		return make('tr', attributes, ...columns.map((column) => this.#makeCell(row, column)));
	}

	/**
	 * @param {Row} row
	 * @param {Column} column
	 */
	#makeCell(row, column) {
		const { data, measure } = this.model.tally;
		const func = data.functions[row.key];
		const value = column.value(row);
		const cell = make('td', {
			class: column.style,
			'data-column': column.id,
			'data-value': value,
		});

		if (column.of && !row[column.of][ROWS]) return cell;
		if (column.id === 'name') cell.append(...functionLabel(func));
		else cell.append(column.text?.(Number(value), row) ?? String(value));
		if (column.id === 'image') cell.title = imageOf(data, func)?.path ?? '';
		return column.bar ? addBar(cell, column.bar(row), hasTwoColours(measure)) : cell;
	}
}
