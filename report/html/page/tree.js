// The tree of calls. Nodes are in preorder, so those below node n are n + 1 to end[n] - 1.

import { Kind } from './data.js';
/** @import { Data } from './data.js' */

/**
 * @param {Int32Array} parents
 * @param {number} length
 */
function findEnds(parents, length) {
	const end = new Int32Array(length);

	for (let node = length - 1; node >= 0; node--) {
		end[node] ||= node + 1;
		end[parents[node]] ||= end[node];
	}
	return end;
}

/**
 * @param {Int32Array} tips
 * @param {number} length
 */
function countTips(tips, length) {
	const before = new Int32Array(length + 1);

	for (const node of tips) before[node + 1] = 1;
	for (let node = 0; node < length; node++) before[node + 1] += before[node];
	return before;
}

export class CallTree {
	/** @type {Int32Array | undefined} */
	#depth;

	/**
	 * @param {Data} data
	 * @param {boolean} inlines Otherwise an inlined call's samples go to the line that made it.
	 */
	constructor(data, inlines) {
		const { nodeClimb, nodeSite, siteFunction, rowNode } = data.columns;
		const nodeOf = new Int32Array(nodeSite.length);
		const shown = Uint8Array.from(data.functions, (f) => +(inlines || f.kind !== Kind.INLINED));

		const parents = new Int32Array(nodeSite.length);
		const sites = new Int32Array(nodeSite.length);
		const fns = new Int32Array(nodeSite.length);
		let length = 1;

		for (let stored = 1; stored < nodeSite.length; stored++) {
			const parent = nodeOf[stored - nodeClimb[stored]];
			const fn = siteFunction[nodeSite[stored]];

			nodeOf[stored] = shown[fn] ? length : parent;
			if (!shown[fn]) continue;
			parents[length] = parent;
			sites[length] = nodeSite[stored];
			fns[length++] = fn;
		}
		this.length = length;
		this.parent = parents;
		this.site = sites;
		this.fn = fns;
		this.end = findEnds(parents, length);

		/** The node that each of the data's rows ends in. */
		this.ofRow = new Int32Array(rowNode).map((node) => nodeOf[node]);
		/** A tip is a node that some row ends in. For each node, how many come before it. */
		this.tipsBefore = countTips(this.ofRow, length);
	}

	/** By node. The root has 0. */
	get depth() {
		if (this.#depth) return this.#depth;
		const depth = new Int32Array(this.length);

		for (let node = 1; node < this.length; node++) depth[node] = depth[this.parent[node]] + 1;
		return (this.#depth = depth);
	}

	/**
	 * In order.
	 * @param {number} fn
	 */
	nodesOf(fn) {
		const nodes = [];

		for (let node = 0; (node = this.fn.indexOf(fn, node + 1)) > 0;) nodes.push(node);
		return nodes;
	}

	/**
	 * The nodes of some functions that are below no other such. Each stack has one at most.
	 * @param {ArrayLike<number>} chosen By function
	 */
	outermost(chosen) {
		const { fn, end, length } = this;
		const nodes = [];

		for (let node = 1; node < length; node = chosen[fn[node]] ? end[node] : node + 1)
			if (chosen[fn[node]]) nodes.push(node);
		return nodes;
	}
}
