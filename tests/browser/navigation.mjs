// Cases of the address, the history, the keys and small windows.

import assert from 'node:assert/strict';
import { openPage, xprof } from './figures.mjs';

export const navigationCases = {
	/** In the session `again` everything has another index and id. `other` lacks the names. */
	async namesInLinks(reader) {
		const reopen = async (dir, link) => {
			xprof('report', '-d', dir, '-o', 'page.html');
			await reader.open('page.html', link);
		};

		await openPage(reader, 'report');
		await reader.pick('#threads', /^pool/);
		await reader.page.dblclick('#table-rows >> text=main');
		await reader.clickFrame(1, 0.5);
		await reader.clickFrame(2, 0.9);
		const link = await reader.link(/zoom.*fn=/);

		await reopen('again', link);
		assert.equal(await reader.text('#details-name'), 'line');
		assert.equal(await reader.frameAt(0, 0.1), 'main');
		assert.equal(await reader.frameAt(2, 0.1), 'line');
		assert.match(await reader.text('#threads :checked'), /pool 32/);
		assert.ok(await reader.page.isHidden('#unknown'));

		await reopen('other', link);
		assert.equal(await reader.text('#threads :checked'), 'All threads');
		assert.ok(await reader.page.isHidden('#reset-zoom'));
		assert.match(await reader.text('#unknown'), /pool.*draw.*line/);
		await reader.open('page.html', '#range=50~60&measure=hits&focus=draw&callers=true');
		assert.equal(await reader.frameAt(0, 0.1), '[all]');
		assert.equal(await reader.frameAt(1, 0.1), 'app');
		assert.ok(await reader.page.isHidden('#clear-time'));
		await reader.open('page.html', '#periods=3.7');
		assert.match(await reader.text('#unknown:visible'), /periods 3\.7/);
	},

	async magnified(reader) {
		await openPage(reader, 'report');
		await reader.pick('#theme', /Dark/);
		await reader.page.focus('#flame');
		await reader.press('ArrowDown', 'ArrowDown', 'ArrowDown', '+', '+');
		assert.equal(await reader.frameAt(3, 0.9), 'parse');
		const link = await reader.link(/lens=.*0\.25/);

		await reader.open('page.html', link);
		assert.equal(await reader.frameAt(3, 0.9), 'parse');
		assert.equal(await reader.page.inputValue('#theme'), 'dark');
		await reader.page.evaluate(() => localStorage.clear());
		await reader.open('page.html', `${link}&theme=dark`);
		assert.equal(await reader.page.inputValue('#theme'), 'auto');
	},

	async steps(reader) {
		await openPage(reader, 'report');
		await reader.clickFrame(3, 0.95);
		await reader.page.keyboard.type('/needle');
		await reader.press('Enter');
		assert.equal(await reader.frameAt(4, 0.5), 'door');
		await reader.back();
		assert.equal(await reader.frameAt(4, 0.5), 'loft');
		await reader.press('Escape');
		await reader.back();
		assert.equal(await reader.page.inputValue('#search'), 'needle');
		await reader.back();
		assert.equal(await reader.page.inputValue('#search'), '');
		assert.equal(await reader.frameAt(3, 0.5), 'barn');
		await reader.back();
		assert.equal(await reader.frameAt(3, 0.5), 'hay');

		await reader.page.focus('#timeline');
		await reader.press('ArrowRight', 'Shift+ArrowRight', 'Escape');
		await reader.back();
		assert.match(await reader.text('#clear-time'), /^0 s to 0.2 s/);
		await reader.back();
		assert.ok(await reader.page.isHidden('#clear-time'));
		await reader.press('3');
		await reader.back();
		assert.ok(await reader.page.isVisible('#flame'));
	},

	async searchChooses(reader) {
		for (const key of ['c', 'C', 'Enter']) {
			await openPage(reader, 'report');
			await reader.clickFrame(3, 0.2);
			await reader.press('Escape');
			await reader.search('draw');
			assert.equal(await reader.text('#details-name'), 'draw');
			await reader.press('ArrowDown', key);
			assert.equal(await reader.frameAt(key === 'Enter' ? 3 : 0, 0.01), 'draw');
		}
		await reader.page.click('#callers >> text=main');
		assert.equal(await reader.text('#details-name'), 'main');
	},

	async leaveCallers(reader) {
		await openPage(reader, 'report');
		for (const leave of [
			() => reader.page.click('#clear-focus'),
			() => reader.press('Escape'),
		]) {
			await reader.page.click('#graph-callers');
			await leave();
			assert.equal(await reader.frameAt(1, 0.1), 'app');
		}
		await reader.press('i', 'c', 'Escape');
		assert.equal(await reader.frameAt(1, 0.1), 'copy');

		await openPage(reader, 'report', '--callers', 'copy');
		await reader.page.click('#clear-focus');
		assert.equal(await reader.frameAt(1, 0.1), 'app');
		await reader.open('page.html', await reader.link(/#/));
		assert.equal(await reader.frameAt(1, 0.1), 'app');
	},

	async small(reader) {
		await openPage(reader, 'report');
		for (const [width, height] of [
			[800, 600],
			[1366, 620],
		]) {
			await reader.page.setViewportSize({ width, height });
			await reader.open('page.html');
			const [pane, caller] = [
				await reader.box('#details-body'),
				await reader.box('#callers li'),
			];

			assert.ok(Math.min(pane.y + pane.height, height) >= caller.y + 4 * caller.height);
			assert.ok((await reader.box('#flame')).height >= 120);
		}
		await reader.page.setViewportSize({ width: 420, height: 700 });
		await reader.page.click('#graph-callers');
		await reader.settle();
		const { y } = await reader.box('#flame');

		assert.ok(y >= 0 && y < 400, `the graph is at ${y}`);
		assert.equal(await reader.page.$eval('html', (html) => html.scrollWidth), 420);
	},

	async focus(reader) {
		await openPage(reader, 'report');
		for (const [i, picker] of ['#measure', '#threads', '#theme'].entries()) {
			await reader.page.focus(picker);
			await reader.press('i');
			assert.equal(await reader.page.isChecked('#inverted'), i % 2 === 0);
		}
		await reader.press('c');
		await reader.dragTimeline(0, 0.5);
		await reader.clickFrame(0, 0.5);
		await reader.press('+');
		for (const button of ['#reset-zoom', '#clear-focus', '#clear-time']) {
			await reader.page.focus(button);
			await reader.press('Enter');
			assert.ok(await reader.page.isHidden(button));
			assert.equal(await reader.focused(), 'flame');
		}
	},
};
