// Cases of one figure in several places: the graph, the table, the pane and the pickers.

import assert from 'node:assert/strict';
import { openPage } from './figures.mjs';

async function openSource(reader, name, ...words) {
	await openPage(reader, ...words);
	await reader.page.click(`#table-rows >> text="${name}"`);
	await reader.page.click('button[value=source]');
}

export const paneCases = {
	async selfLabels(reader) {
		await openPage(reader, 'report');
		await reader.press('i');
		assert.equal(await reader.frameAt(1, 0.55), 'scan');
		assert.match(await reader.text('#tooltip dl'), /^Self20.00% · 200 ms · 200 samples$/);
		assert.equal(await reader.frameAt(2, 0.4), 'draw');
		assert.match(await reader.text('#tooltip dl'), /^Self of copy, by this path≥20.00%/);

		await openPage(reader, 'report', '--flat');
		assert.deepEqual(await reader.texts('#details-facts dt'), ['Self']);
		assert.ok(await reader.page.isHidden('#graph-callers'));
		await reader.press('C', 'i');
		assert.equal(await reader.frameAt(1, 0.1), 'app');
		assert.equal(await reader.frameAt(3, 0.1), 'copy');
		assert.deepEqual(await reader.texts('#tooltip dt'), ['Self']);
	},

	async runtime(reader) {
		await openSource(reader, 'spin [app.py:7]', 'report');
		assert.match(await reader.text('#source tr[data-line="9"]'), /total \+= i \* i/);
		assert.equal(await reader.page.getAttribute('tr[data-line="9"] td', 'data-samples'), '400');
		assert.equal(await reader.page.locator('#table-rows .mark.jit').count(), 5);
	},

	async signedMatch(reader) {
		await openPage(reader, 'report', '-M', 'hits - misses');
		assert.equal(await reader.search('draw'), '−3,000 matched · 1 function');
		assert.deepEqual(await reader.texts('td[data-column=total]'), ['−3,000']);
		await reader.pick('#threads', /^app 11 \(−3,000\)/);

		await openPage(reader, 'report');
		await reader.dragTimeline(0.26, 0.74);
		await reader.pick('#threads', /^app 11 \(75.00%\)/);
	},

	/** Line 14 is inlined, and belongs to the line that calls it. */
	async lines(reader) {
		const sampled = (rows) => rows.map(({ dataset }) => dataset.line).join();
		const linesOf = async (...words) => {
			await openSource(reader, 'heavy', ...words);
			return reader.page.$$eval('#source table:last-child .sampled', sampled);
		};
		const usual = await linesOf('report');

		assert.match(usual, /\b21$/);
		assert.equal(await linesOf('report', '--callers', 'heavy'), usual);
		assert.equal(await linesOf('report', '--symbol', 'heavy'), usual);
		assert.equal(await linesOf('diff'), usual);
	},

	async recursion(reader) {
		await openPage(reader, 'report');
		await reader.page.click('#table-rows >> text=walk');
		for (const list of ['callers', 'callees']) {
			await reader.page.click(`#graph-${list}`);
			for (const [i, item] of (await reader.texts(`#${list} li`)).entries()) {
				const name = await reader.frameAt(1, 0.1 + i / 2);

				assert.equal((await reader.text('#tooltip dd')).split(' ')[0] + name, item);
			}
		}
		assert.deepEqual(await reader.texts('#callers li'), ['40.00%main', '40.00%visit']);
		assert.deepEqual(await reader.texts('#callees li'), ['40.00%visit', '30.00%leaf']);
		assert.match(await reader.text('#details-body'), /recursive/);

		await openPage(reader, 'report', '--callees', 'walk');
		assert.equal(await reader.text('#clear-focus'), '✕ Callees of walk');
		assert.ok((await reader.names()).includes('aside'));
	},

	async ownLine(reader) {
		const isInSight = async (line) => {
			const [pane, row] = [await reader.box('#details-body'), await reader.box(line)];

			return row.y >= pane.y && row.y + row.height <= pane.y + pane.height;
		};

		await reader.page.setViewportSize({ width: 1300, height: 700 });
		await openSource(reader, 'warm', 'report');
		assert.ok(await isInSight('[data-line="63"]'));
		await reader.page.click('#source th >> text=Total');
		assert.ok(await isInSight('[data-line="4"]'));
	},
};
