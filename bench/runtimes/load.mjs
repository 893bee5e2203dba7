// Usage: node load.mjs gaps | work. See bench/runtimes.sh.

import { deepStrictEqual } from 'node:assert';
import { inspect } from 'node:util';

/**
 * @param {number} frames
 * @returns {number[]}
 */
function gaps(frames) {
	if (frames > 1) return gaps(frames - 1);
	const found = [];
	for (let last = performance.now(), end = last + 2000; last < end; ) {
		const now = performance.now();
		if (now - last >= 0.0015) found.push(Math.round((now - last) * 1e6));
		last = now;
	}
	return found;
}

/** @returns {never} */
function work() {
	for (;;) {
		const copy = JSON.parse(JSON.stringify(process.config));
		deepStrictEqual(copy, structuredClone(copy));
		inspect(copy, { depth: null, sorted: true });
	}
}

if (process.argv[2] === 'work') work();
console.log(gaps(30).join('\n'));
