// Starts the page, and shows each new state in all of its parts.

import { Controls } from './controls.js';
import { readData } from './data.js';
import { Details } from './details.js';
import { addDivider } from './divider.js';
import { byId } from './dom.js';
import { Flame } from './flame.js';
import { showCaveats, showHeader } from './header.js';
import { modelMaker, remember } from './model.js';
import { Moments } from './moments.js';
import { addShortcuts, focusPane } from './shortcuts.js';
import { Store, firstState } from './state.js';
import { SIZE } from './sum.js';
import { Table } from './table.js';
import { addTheme } from './theme.js';
/** @import { Data } from './data.js' */
/** @import { Model } from './model.js' */
/** @import { State } from './state.js' */

/** These make another graph, which in a small window may be out of sight. */
const NEW_GRAPH = /** @type {const} */ (['focus', 'callers', 'inverted', 'view', 'zoom']);

/**
 * Of the functions that --callers or --callees named, the heaviest becomes the root.
 * @param {Data} data
 * @param {(state: State) => Model} modelOf
 */
function openingState(data, modelOf) {
	const state = firstState(data);
	const { roots = [], callers = false } = data.first ?? {};

	if (!roots.length) return state;
	const named = modelOf(state).rows.filter((row) => roots.includes(row.key));
	const fn = named.sort((a, b) => b.total[SIZE] - a.total[SIZE])[0]?.key ?? 0;
	return { ...state, fn, focus: fn, callers };
}

/**
 * @param {State} state
 * @param {State} before
 */
function scrollToChange(state, before) {
	if (NEW_GRAPH.some((key) => String(state[key]) !== String(before[key])))
		byId('graph').scrollIntoView({ block: 'nearest' });
	else if (state.detail !== before.detail) byId('details').scrollIntoView({ block: 'nearest' });
}

/** @param {Data} data */
function start(data) {
	const modelOf = modelMaker(data, update);
	const store = new Store(data, openingState(data, modelOf), update);
	let model = modelOf(store.state);
	const moments = new Moments(store, model);
	const flame = new Flame(store, model);
	const details = new Details(store, model);
	const parts = [new Controls(store, data), moments, flame, new Table(store, model), details];
	const showCaveatsOnce = remember(showCaveats);

	function update() {
		const [before, focused] = [model.state, document.activeElement];

		model = modelOf(store.state);
		byId('app').dataset.layout = model.state.layout;
		byId('unknown').hidden = !store.unknown.length;
		byId('unknown').textContent =
			`This profile lacks what the address asks for, so the whole is shown instead: ${store.unknown.join('; ')}.`;
		showCaveatsOnce(data, model.measure);
		for (const part of parts) part.show(model);
		byId('reset-zoom').hidden = !flame.isZoomed;
		// A control that has hidden itself would take the keys with it.
		if (focused?.isConnected && !focused.getClientRects().length) focusPane();
		scrollToChange(model.state, before);
	}

	byId('notice').hidden = true;
	byId('app').hidden = false;
	update();
	addShortcuts(store, flame, details, moments);
	addDivider(flame.extent + 20);
	flame.skipTrunk();
	addEventListener('themechange', update);
	focusPane();
}

async function openPage() {
	const data = await readData(byId('data').textContent ?? '');

	byId('data').remove();
	showHeader(data);
	showCaveats(data, undefined);
	if (data.measures.length) start(data);
	else byId('notice').textContent = 'There are no samples: no event is left to show.';
	document.body.dataset.ready = 'true';
}

addTheme();
openPage().catch((error) => {
	byId('notice').hidden = false;
	byId('notice').textContent = `This page cannot be shown: ${error}`;
	throw error;
});
