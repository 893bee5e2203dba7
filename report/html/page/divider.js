// The line between the graph and the table, which can be moved.

import { byId, clamp, onKeys } from './dom.js';

const LEAST_AT_FIRST = 240;

/** @param {number} wanted A shallow graph leaves the rest of its room to the table. */
export function addDivider(wanted) {
	const divider = byId('divider');
	const resize = (/** @type {number} */ pixels) => {
		const above = byId('graph').offsetHeight;
		const share = clamp((above + pixels) / (above + byId('lower').offsetHeight), 0.15, 0.85);

		byId('app').style.setProperty('--above', String(share / (1 - share)));
		divider.setAttribute('aria-valuenow', String(Math.round(share * 100)));
	};

	if (divider.offsetHeight)
		resize(Math.min(Math.max(wanted, LEAST_AT_FIRST) - byId('graph').offsetHeight, 0));
	divider.addEventListener('pointerdown', (event) => divider.setPointerCapture(event.pointerId));
	divider.addEventListener('pointermove', (event) => {
		if (divider.hasPointerCapture(event.pointerId))
			resize(event.clientY - divider.getBoundingClientRect().top - divider.offsetHeight / 2);
	});
	onKeys(divider, { ArrowUp: () => resize(-40), ArrowDown: () => resize(40) });
}
