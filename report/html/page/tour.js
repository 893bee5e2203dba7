// The frames that a search matches, drawn or not, in the order in which the keys visit them.

/** @import { Branch } from './branch.js' */
/** @import { Matches } from './search.js' */

/** Once it has so many, narrower ones are not looked for: that would build the whole tree. */
const ENOUGH_STOPS = 2000;

/**
 * Gives a test for whether a match may be at or below a frame.
 * @param {Branch['shape']} shape
 * @param {Pick<Matches, 'has'>} matches
 * @returns {(branch: Branch) => boolean}
 */
function leadFinder({ tally: { tree }, inverted }, { has }) {
	const leads = new Uint8Array(tree.length).map((_, node) => has[tree.fn[node]]);

	if (inverted)
		for (let node = 1; node < tree.length; node++) leads[node] |= leads[tree.parent[node]];
	else for (let node = tree.length - 1; node > 0; node--) leads[tree.parent[node]] |= leads[node];
	return ({ nodes }) => nodes.some((node) => leads[node]);
}

/**
 * Those above, at and below a frame, the widest first.
 * @param {Branch} top
 * @param {Pick<Matches, 'has'>} matches
 */
export function matchingFrames(top, matches) {
	const leadsToMatch = leadFinder(top.shape, matches);
	const found = [];

	for (let at = top.parent; at; at = at.parent) if (matches.has[at.fn]) found.unshift(at);
	for (let least = top.width, later = [top]; later.length && found.length < ENOUGH_STOPS;) {
		const now = later;

		later = [];
		least /= 4;
		for (const branch of now) {
			if (branch.width < least) {
				later.push(branch);
				continue;
			}
			if (matches.has[branch.fn]) found.push(branch);
			for (const child of branch.children)
				if (child.width > 0 && leadsToMatch(child)) now.push(child);
		}
	}
	return found.sort((a, b) => b.width - a.width || a.depth - b.depth);
}
