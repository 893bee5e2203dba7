// What the graph and the lists call each function: its brief name, unless another has the same.

/** @import { Func } from './data.js' */

/** Beyond this, template arguments bury a name. */
export const LONG_NAME = 80;

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
function partition(items, keyOf) {
	/** @type {Map<string, Item[]>} */
	const parts = new Map();

	for (const item of items) {
		const key = keyOf(item);

		if (!parts.get(key)?.push(item)) parts.set(key, [item]);
	}
	return parts;
}

/**
 * For each name, its words at the places where it parts from the others.
 * @param {string[]} names
 */
function differences(names) {
	const all = names.map((name) => ({
		name,
		words: name.match(/[\w:]+|[*&]/g) ?? [],
		own: /** @type {string[]} */ ([]),
	}));

	for (let at = 0, alike = [all]; alike.length; at++)
		alike = alike.flatMap((group) => {
			const parts = partition(group, ({ words }) => words[at] ?? '');

			if (parts.size > 1)
				for (const { words, own } of group) own.push(...words.slice(at, at + 1));
			parts.delete('');
			return [...parts.values()].filter((part) => part.length > 1);
		});
	return new Map(all.map(({ name, own }) => [name, own.join(', ')]));
}

/**
 * Numbers the second and later of equal names.
 * @param {string[]} names
 */
export function distinct(names) {
	/** @type {Map<string, number>} */
	const counts = new Map();

	return names.map((name) => {
		const count = (counts.get(name) ?? 0) + 1;

		counts.set(name, count);
		return count > 1 ? `${name} #${count}` : name;
	});
}

/** @param {Func[]} functions */
export function addLabels(functions) {
	for (const [brief, group] of partition(functions, (func) => func.brief ?? func.name)) {
		const names = [...new Set(group.map(({ name }) => name))];
		const hints = names.length > 1 ? differences(names) : null;

		for (const func of group) {
			const hint = hints?.get(func.name);

			if (hints && func.name.length <= LONG_NAME) func.label = func.name;
			else func.label = hint ? `${brief} [${hint}]` : brief;
		}
	}
}
