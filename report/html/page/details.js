// The pane about one function.

import { callsView } from './calls.js';
import { byId, make } from './dom.js';
import { fullFigure, functionNotes, headline, totalFigure, verdictText } from './figures.js';
import { remember } from './model.js';
import { revealLine, sourceView } from './source.js';
import { graphOf } from './state.js';
import { ROWS, newSum } from './sum.js';
import { figureList } from './tooltip.js';
/** @import { Model } from './model.js' */
/** @import { Store } from './state.js' */
/** @import { Tally } from './tally.js' */

export class Details {
	#drawOnce = remember(this.#draw.bind(this));

	/**
	 * @param {Store} store
	 * @param {Model} model
	 */
	constructor(store, model) {
		this.store = store;
		this.model = model;
		for (const id of ['graph-callers', 'graph-callees'])
			byId(id).hidden = !model.tally.data.hasCallers;
		byId('graph-callers').addEventListener('click', () => this.graph(true));
		byId('graph-callees').addEventListener('click', () => this.graph(false));
	}

	/**
	 * Makes the function the root of the flame graph.
	 * @param {boolean} callers
	 */
	graph(callers) {
		const { fn, state, tally } = this.model;

		if (fn && tally.data.hasCallers) this.store.go(graphOf(state, fn, callers));
	}

	/** @param {Model} model */
	show(model) {
		this.model = model;
		byId('details').hidden = !model.fn;
		if (model.fn && model.state.layout !== 'flame')
			this.#drawOnce(model.tally, model.fn, model.state.detail);
	}

	/**
	 * @param {Tally} tally
	 * @param {number} fn
	 * @param {string} detail
	 */
	#draw(tally, fn, detail) {
		const func = tally.data.functions[fn];
		const [row] = tally.groupBy(() => fn, tally.tree.nodesOf(fn));
		const { self, total } = row ?? { self: newSum(), total: newSum() };
		const verdict = verdictText(tally.changes.get(fn));
		const notes = functionNotes(tally.data, func);
		const body = byId('details-body');
		const hadFocus = body.contains(document.activeElement);

		if (headline(func) !== func.name) notes[0] += ` · ${func.name}`;
		byId('details-name').textContent = headline(func);
		byId('details-name').title = func.name;
		byId('details-facts').replaceChildren(
			...notes.map((note) => make('p', { class: 'dim', title: note }, note)),
			figureList([
				['Self', fullFigure(tally, self) + (verdict && ` · ${verdict}`)],
				...(tally.data.hasCallers || !self[ROWS]
					? [['Total', totalFigure(tally, total)]]
					: []),
			]),
		);
		body.replaceChildren(
			detail === 'source'
				? sourceView(tally, fn, total)
				: callsView(tally, fn, total, (other) => this.store.go({ fn: other })),
		);
		body.scrollTop = 0;
		if (hadFocus) body.focus();
		revealLine('hottest');
	}
}
