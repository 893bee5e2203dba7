// Reads and works a page as a user would.

import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';

const FRAME_HEIGHT = 19;

let openings = 0;

export class Reader {
	/** Errors, messages and requests, of which there may be none. */
	complaints = [];

	constructor(page) {
		this.page = page;
		page.setDefaultTimeout(120_000);
		page.on('pageerror', (error) => this.complaints.push(error.stack));
		page.on('console', (message) => this.complaints.push(message.text()));
		page.on('request', (request) => {
			if (!request.isNavigationRequest()) this.complaints.push(`requested ${request.url()}`);
		});
	}

	async open(file, hash = '') {
		// With another query, the same file is loaded anew.
		await this.page.goto(`${pathToFileURL(file).href}?${++openings}${hash}`);
		// A script that has failed to start would never be ready.
		assert.deepEqual(this.complaints, []);
		await this.page.waitForFunction(
			() => document.body.dataset.ready || /cannot be shown/.test(document.body.innerText),
		);
		assert.doesNotMatch(await this.text('#notice'), /cannot be shown/);
		await this.settle();
	}

	/** A quick run of changes reaches the address after a moment. */
	async link(pattern) {
		await this.page.waitForURL(pattern);
		return new URL(this.page.url()).hash;
	}

	/** Goes back, which may not leave the page. */
	async back() {
		await this.page.goBack();
		assert.equal(new URL(this.page.url()).search, `?${openings}`, 'Back has left the page');
		await this.settle();
	}

	focused() {
		return this.page.evaluate(() => document.activeElement.id);
	}

	box(selector) {
		return this.page.locator(selector).first().boundingBox();
	}

	/** Scrolling and resizing are drawn in the next frame. */
	settle() {
		return this.page.evaluate(
			() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
		);
	}

	text(selector) {
		return this.page.textContent(selector);
	}

	texts(selector) {
		return this.page.locator(selector).allTextContents();
	}

	async press(...keys) {
		for (const key of keys) await this.page.keyboard.press(key);
		await this.settle();
	}

	/** What the page says of the matches. */
	async search(text) {
		await this.page.fill('#search', text);
		return this.text('#matched');
	}

	/** Chooses the first option whose label matches. */
	async pick(selector, pattern) {
		const labels = await this.texts(`${selector} option`);
		const index = labels.findIndex((label) => pattern.test(label.trim()));

		assert.ok(index >= 0, `no ${pattern} among ${labels}`);
		await this.page.selectOption(selector, { index });
	}

	/** All rows of the table, by scrolling through it. Each has its columns' exact values. */
	async rows() {
		const rows = [];

		for (let top = 0, more = true; more; top += 200) {
			await this.page.evaluate((y) => (document.getElementById('table').scrollTop = y), top);
			await this.settle();
			const shown = await this.page.$$eval('#table-rows tr[data-fn]', (elements) =>
				elements.map((row) => [
					row.ariaRowIndex - 2,
					Object.fromEntries(
						[...row.cells].map(({ dataset }) => [dataset.column, dataset.value]),
					),
				]),
			);

			for (const [index, row] of shown) rows[index] = row;
			more = rows.length + 1 < (await this.page.getAttribute('#table-grid', 'aria-rowcount'));
		}
		return rows;
	}

	async names() {
		return (await this.rows()).map((row) => row.name);
	}

	/** The point that is `part` of the way along a row of the flame graph's window. */
	async #point(row, part) {
		const { x, y, width } = await this.page.locator('#flame-canvas').boundingBox();

		return [x + width * part, y + (row + 0.5) * FRAME_HEIGHT];
	}

	/** What the tooltip calls the frame there; null if there is none. */
	async frameAt(row, part) {
		await this.page.mouse.move(...(await this.#point(row, part)));
		return (await this.page.isVisible('#tooltip')) ? this.text('#tooltip strong') : null;
	}

	async clickFrame(row, part) {
		await this.page.mouse.click(...(await this.#point(row, part)));
		await this.settle();
	}

	/** The red, green and blue of a frame, above its label. */
	async colourAt(row, part) {
		const { width } = await this.box('#flame-canvas');

		return this.pixel('#flame-canvas', width * part, row * FRAME_HEIGHT + 2);
	}

	/** The red, green and blue of a point of a canvas. */
	pixel(selector, x, y) {
		return this.page.$eval(
			selector,
			(canvas, [left, top]) => {
				const copy = new OffscreenCanvas(1, 1).getContext('2d');

				copy.drawImage(canvas, -Math.floor(left), -Math.floor(top));
				return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
			},
			[x, y],
		);
	}

	/** The tooltip at a point of an element; null if there is none. */
	async hover(selector, x, y) {
		const box = await this.box(selector);

		await this.page.mouse.move(box.x + x, box.y + y);
		return (await this.page.isVisible('#tooltip')) ? this.text('#tooltip') : null;
	}

	/** Between two points of an element. */
	async drag(selector, from, to) {
		const { x, y } = await this.box(selector);

		await this.page.mouse.move(x + from[0], y + from[1]);
		await this.page.mouse.down();
		await this.page.mouse.move(x + to[0], y + to[1], { steps: 3 });
		await this.page.mouse.up();
		await this.settle();
	}

	async dragTimeline(from, to) {
		const { width } = await this.box('#timeline');

		await this.drag('#timeline', [width * from, 20], [width * to, 20]);
	}
}
