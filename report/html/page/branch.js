// The frames of a flame graph. A frame's children are found only when it is wide enough to draw,
// so no view ever builds the whole of its tree.

import { COUNT, OLD_SIZE, ROWS, SIZE } from './sum.js';
/** @import { Sum } from './sum.js' */
/** @import { Tally } from './tally.js' */

/**
 * @typedef {object} Shape
 * @property {Tally} tally
 * @property {boolean} inverted
 * @property {boolean} fold A function's calls to itself are one frame.
 * @property {(first: number, end: number) => number} widthOf A range of nodes
 */

export class Branch {
	/** @type {Branch[] | undefined} */
	#children;
	/** @type {Sum | undefined} */
	#total;
	/** @type {number[]} The nodes that folding has taken into it */
	#folded = [];

	/**
	 * @param {Shape} shape
	 * @param {number} fn
	 * @param {Branch | null} parent
	 */
	constructor(shape, fn, parent) {
		this.shape = shape;
		this.fn = fn;
		this.parent = parent;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.width = 0;
		/** @type {number[]} The nodes that it stands for */
		this.nodes = [];
		/** @type {number[]} If inverted, the tip whose samples each of those brings */
		this.tips = [];
	}

	/** The function whose callers or callees are shown always stands for its calls to itself. */
	get #folds() {
		return this.shape.fold || !this.parent;
	}

	/** The widest first. */
	get children() {
		if (this.#children) return this.#children;
		/** @type {Map<number, Branch>} */
		const found = new Map();
		const childFor = (/** @type {number} */ node) => {
			const fn = this.shape.tally.tree.fn[node];
			let child = found.get(fn);

			if (!child) found.set(fn, (child = new Branch(this.shape, fn, this)));
			return child;
		};

		if (this.shape.inverted) this.#findCallers(childFor);
		else this.#findCallees(childFor);
		return (this.#children = [...found.values()].sort(
			(a, b) => b.width - a.width || a.fn - b.fn,
		));
	}

	/** @param {(node: number) => Branch} childFor */
	#findCallees(childFor) {
		const { tally } = this.shape;
		const { end, fn } = tally.tree;

		for (const parent of this.nodes) {
			for (let node = parent + 1; node < end[parent];) {
				if (this.#folds && fn[node] === this.fn) {
					this.#folded.push(node++);
					continue;
				}
				if (tally.field(ROWS, node, end[node])) childFor(node).addSubtree(node);
				node = end[node];
			}
		}
	}

	/** @param {(node: number) => Branch} childFor */
	#findCallers(childFor) {
		const { parent, fn } = this.shape.tally.tree;

		this.tips.forEach((tip, i) => {
			// The root of all stands for no node, and has the tips themselves below it.
			let node = this.nodes[i] ? parent[this.nodes[i]] : tip;

			while (this.#folds && node && fn[node] === this.fn) node = parent[node];
			if (node) childFor(node).addTip(tip, node);
		});
	}

	/** @param {number} node */
	addSubtree(node) {
		this.nodes.push(node);
		this.width += this.shape.widthOf(node || 1, this.shape.tally.tree.end[node]);
	}

	/**
	 * @param {number} tip
	 * @param {number} node
	 */
	addTip(tip, node) {
		this.tips.push(tip);
		this.nodes.push(node);
		this.width += this.shape.widthOf(tip, tip + 1);
	}

	get total() {
		const { tally, inverted } = this.shape;

		if (inverted) return (this.#total ??= tally.sumOfSelves(this.tips));
		return (this.#total ??= this.nodes[0] === 0 ? tally.shown : tally.sumOfTotals(this.nodes));
	}

	/** Whether its total is a function's Self, as in the first row of an inverted graph. */
	get isSelf() {
		return this.shape.inverted && this.depth === 1 && !this.parent?.fn;
	}

	/** Null where it would mean nothing. */
	get self() {
		if (this.shape.inverted || this.nodes[0] === 0) return null;
		void this.children;
		return this.shape.tally.sumOfSelves(this.nodes.concat(this.#folded));
	}

	/** The functions that lead to it from the root. */
	get path() {
		const path = [];

		for (let at = /** @type {Branch} */ (this); at.parent; at = at.parent) path.push(at.fn);
		return path.reverse();
	}

	/**
	 * This frame itself, if the path leads nowhere.
	 * @param {number[]} path
	 */
	follow(path) {
		let at = /** @type {Branch} */ (this);

		for (const fn of path) {
			const child = at.children.find((each) => each.fn === fn && each.width > 0);

			if (!child) return this;
			at = child;
		}
		return at;
	}
}

/**
 * @param {Tally} tally
 * @param {string} side 'old', 'new' or 'both'
 * @returns {Shape['widthOf']}
 */
function widthsFor(tally, side) {
	// Samples that weigh nothing in all can still be shown.
	if (!tally.shown[SIZE]) return (first, end) => tally.field(COUNT, first, end);
	if (side === 'old') return (first, end) => tally.field(OLD_SIZE, first, end);
	if (side === 'new')
		return (first, end) => tally.field(SIZE, first, end) - tally.field(OLD_SIZE, first, end);
	return (first, end) => tally.field(SIZE, first, end);
}

/**
 * @param {Tally} tally
 * @param {number} focus The function whose callees or callers to show; 0 for everything
 * @param {boolean} inverted
 * @param {boolean} fold
 * @param {string} side
 */
export function plantRoot(tally, focus, inverted, fold, side) {
	const { tree } = tally;
	const root = new Branch(
		{ tally, inverted, fold, widthOf: widthsFor(tally, side) },
		focus,
		null,
	);
	const chosen = Uint8Array.from(tally.data.functions, (_, fn) => +(fn === focus));
	const tops = focus ? tree.outermost(chosen) : [0];

	if (!inverted) {
		for (const node of tops) root.addSubtree(node);
		return root;
	}
	// From the innermost call, so that a sample counts once however often the function recurs.
	const { fn, end, tipsBefore } = tree;
	for (const top of tops) {
		const calls = [top];

		for (let node = top || 1; node < end[top]; node++) {
			const isCall = fn[node] === focus;

			if (!isCall && tipsBefore[node + 1] === tipsBefore[node]) continue;
			while (end[calls[calls.length - 1]] <= node) calls.pop();
			if (isCall) calls.push(node);
			if (tally.field(ROWS, node, node + 1)) root.addTip(node, calls[calls.length - 1]);
		}
	}
	return root;
}
