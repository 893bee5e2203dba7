// A mix of what scripts do: objects, closures, sorting, strings, regular expressions, JSON and arithmetic.
/* eslint-disable no-var, no-unused-vars -- Duktape has no `let`, and C calls main() */
var state;

function random(limit) {
	state = (state * 16807) % 2147483647;
	return state % limit;
}

function word() {
	var text = "";
	for (var left = 2 + random(6); left; left--)
		text += String.fromCharCode(97 + random(12));
	return text;
}

function insert(node, key) {
	if (!node)
		return { key: key, left: null, right: null };
	if (key < node.key)
		node.left = insert(node.left, key);
	else
		node.right = insert(node.right, key);
	return node;
}

function depth(node) {
	return node ? 1 + Math.max(depth(node.left), depth(node.right)) : 0;
}

function round() {
	var people = [], counts = {}, tree = null, sum = 0, i;
	for (i = 0; i < 4000; i++)
		people.push({ name: word(), age: random(90), tags: [word(), word()] });
	people.sort(function (a, b) { return a.age - b.age || (a.name < b.name ? -1 : 1); });
	people = JSON.parse(JSON.stringify(people));
	people.forEach(function (person) {
		var key = person.name.replace(/[aei]+/g, "_");
		counts[key] = (counts[key] || 0) + 1;
		tree = insert(tree, random(1e6));
	});
	for (i = 0; i < 200000; i++)
		sum = (sum + (i & 1 ? i * 3 : i >> 1)) % 65521;
	return sum + depth(tree) + Object.keys(counts).length;
}

function main(seed, rounds) {
	var total = 0;
	state = Number(seed);
	while (rounds-- > 0)
		total += round();
	return total;
}
