// The keys that work anywhere on the page. page.html lists them for the user.

import { byId, onKeys } from './dom.js';
import { choiceOf } from './state.js';
/** @import { Details } from './details.js' */
/** @import { Flame } from './flame.js' */
/** @import { Moments } from './moments.js' */
/** @import { Store } from './state.js' */

/** Gives the keys to the graph that is shown, or else to the table. */
export function focusPane() {
	['flame', 'lanes', 'heat', 'table-grid', 'absent']
		.map((id) => byId(id))
		.find((pane) => pane.offsetWidth)
		?.focus({ preventScroll: true });
}

/**
 * @param {Store} store
 * @param {Flame} flame
 * @param {Details} details
 * @param {Moments} moments
 */
export function addShortcuts(store, flame, details, moments) {
	const search = /** @type {HTMLInputElement} */ (byId('search'));
	const arrange = (/** @type {string} */ key, /** @type {string} */ value) => {
		store.go(choiceOf(store.state, key, value));
		if (key !== 'detail') focusPane();
	};
	// What was found stays in the pane.
	const endSearch = () =>
		store.go({ search: '', fn: store.state.search ? details.model.fn : store.state.fn });

	// One thing at a time, the most recent kind of narrowing first.
	function widen() {
		const { search, focus, view } = store.state;

		if (search) endSearch();
		else if (view === 'flame' && flame.isZoomed) store.go({ zoom: [] });
		else if (view === 'flame' && focus) store.go({ focus: 0, zoom: [] });
		else store.go({ range: [] });
	}

	onKeys(search, {
		Enter: (event) => flame.nextMatch(event.shiftKey ? -1 : 1),
		ArrowDown: focusPane,
		Escape: () => {
			endSearch();
			focusPane();
		},
	});
	onKeys(document.body, {
		'/': () => search.select(),
		'?': () => byId('open-help').click(),
		1: () => arrange('layout', 'both'),
		2: () => arrange('layout', 'flame'),
		3: () => arrange('layout', 'table'),
		f: () => arrange('view', 'flame'),
		t: () => arrange('view', 'tracks'),
		o: () => arrange('view', 'chart'),
		h: () => arrange('view', 'heat'),
		b: () => moments.nextBurst(1),
		B: () => moments.nextBurst(-1),
		n: () => flame.nextMatch(1),
		N: () => flame.nextMatch(-1),
		i: () => byId('inverted').click(),
		r: () => byId('fold').click(),
		c: () => details.graph(false),
		C: () => details.graph(true),
		s: () => arrange('detail', store.state.detail === 'source' ? 'calls' : 'source'),
		Escape: widen,
	});
	// The browser's own search cannot see into a canvas.
	document.body.addEventListener('keydown', (event) => {
		if (event.key !== 'f' || !(event.ctrlKey || event.metaKey) || event.target === search)
			return;
		event.preventDefault();
		search.select();
	});
}
