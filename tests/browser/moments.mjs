// Cases of the views of time.

import assert from 'node:assert/strict';
import { EVENT_KEYS, METRIC_KEYS, expectRows, isGrey, openPage, rowsOf } from './figures.mjs';

const RULER_HEIGHT = 15;
const NAMES_WIDTH = 150;
const OFFSETS_WIDTH = 46;
const FRAME_HEIGHT = 19;
const TRACK_HEIGHT = 34;

const isViolet = ([red, green, blue]) => blue > red + 60 && red > green + 30;
const isGreen = ([red, green, blue]) => green > red + 30 && green > blue + 20;
const isPink = ([red, green, blue]) => red > green + 60 && blue > green + 40;
const isRed = ([red, green, blue]) => red > green + 100 && red > blue + 100;
const isSlate = ([red, , blue]) => blue > red + 5 && blue < red + 30;

/** Gives the point of a track, at a time of a recording of three seconds. */
async function trackPoints(reader) {
	const { width } = await reader.box('#lanes-canvas');

	return (track, seconds) => [
		NAMES_WIDTH + ((width - NAMES_WIDTH) * seconds) / 3,
		RULER_HEIGHT + (track + 1) * TRACK_HEIGHT - 4,
	];
}

/** Gives the point of the heat map for a time. */
async function heatPoints(reader, length) {
	const { width, height } = await reader.box('#heat-canvas');

	return (seconds) => [
		OFFSETS_WIDTH + ((width - OFFSETS_WIDTH) * (Math.floor(seconds) + 0.5)) / length,
		RULER_HEIGHT + (height - RULER_HEIGHT - 1) * (seconds % 1),
	];
}

/** The page's time, in seconds. */
async function rangeOf(reader) {
	const [, since, until] = /^([\d.]+) s to ([\d.]+) s/.exec(await reader.text('#clear-time'));

	return [+since, +until];
}

async function expectFiguresOfRange(reader) {
	const [since, until] = await rangeOf(reader);

	await expectRows(reader, rowsOf('report', `--since=+${since}s`, `--until=+${until}s`), METRIC_KEYS);
}

export const momentCases = {
	async spike(reader) {
		await openPage(reader, 'report');
		const { width } = await reader.box('#timeline');

		assert.ok(isViolet(await reader.pixel('#timeline-canvas', (width * 1.427) / 3, 1)));
		await reader.press('h');
		const cell = await heatPoints(reader, 3);
		assert.match(await reader.hover('#heat', ...cell(1.425)), /Burstrehash · 30 ms at 1.412 s/);
		await reader.press('t');
		const track = await trackPoints(reader);
		assert.ok(isViolet(await reader.pixel('#lanes-canvas', ...track(1, 1.427))));
		assert.ok(isGreen(await reader.pixel('#lanes-canvas', ...track(0, 1.427))));

		await reader.press('b', 'o');
		assert.deepEqual(await rangeOf(reader), [1.412, 1.442]);
		assert.equal(await reader.text('#details-name'), 'rehash');
		const frame = (x) => reader.hover('#lanes', x, RULER_HEIGHT + 2.5 * FRAME_HEIGHT);
		assert.match(await frame(5), /^rehash.*worker-2 12From1.412 s, for 30 ms/);
		await reader.press('-');
		assert.match(await frame(5), /^parse.*From1.397 s, for 1 ms/);
		assert.match(await frame(45), /^draw.*From1.398 s, for 2 ms/);
		await reader.press(...'++++++');
		const [since, until] = await rangeOf(reader);
		assert.equal(Math.round((until - since) * 1000), 1);
		assert.match(await frame(600), /^rehash/);
		await reader.page.keyboard.down('Control');
		await reader.page.mouse.wheel(0, 60);
		await reader.page.waitForSelector('#clear-time >> text=(2 ms)');
	},

	/** Each range is as in an address, and the page is made with the options. */
	async cuts(reader, ranges, ...options) {
		const keys = options.includes('-M') ? METRIC_KEYS : EVENT_KEYS;
		const timeless = options.filter((option) => !option.startsWith('--since='));

		await openPage(reader, 'report', ...options);
		await expectRows(reader, rowsOf('report', ...options), keys);
		for (const range of ranges.split(' ')) {
			const [since, until] = range.split('~');
			const window = [`--since=+${since}s`, `--until=+${until}s`];

			await reader.open('page.html', `#range=${range}`);
			await expectRows(reader, rowsOf('report', ...timeless, ...window), keys);
		}
	},

	async scrolledName(reader) {
		await openPage(reader, 'report');
		await reader.press('o');
		await reader.page.$eval('#lanes', (pane, top) => (pane.scrollTop = top), 5 * FRAME_HEIGHT);
		await reader.settle();
		const colourAt = (x) => reader.pixel('#lanes-canvas', x, RULER_HEIGHT + 2);

		assert.ok(isGrey(await colourAt(2)) && isGreen(await colourAt(300)));
	},

	async starved(reader) {
		await openPage(reader, 'report');
		assert.deepEqual((await reader.texts('#bursts option')).slice(1), ['rehash · 10 ms at 2.001 s · app 7']);
	},

	async ranges(reader) {
		await openPage(reader, 'report');
		await reader.press('t');
		const track = await trackPoints(reader);
		await reader.drag('#lanes', track(0, 1.3), track(2, 2.2));
		const dragged = await rangeOf(reader);
		assert.ok(Math.abs(dragged[0] - 1.3) < 0.005 && Math.abs(dragged[1] - 2.2) < 0.005);
		await expectFiguresOfRange(reader);

		await reader.press('o', '+', 'ArrowLeft', 'Shift+ArrowLeft');
		assert.ok((await rangeOf(reader))[1] < 1.9);
		await expectFiguresOfRange(reader);
		await reader.back();
		assert.deepEqual(await rangeOf(reader), dragged);

		await reader.press('h');
		const cell = await heatPoints(reader, 3);
		await reader.drag('#heat', cell(0.905), cell(1.115));
		assert.deepEqual(await rangeOf(reader), [0.9, 1.12]);
		await expectFiguresOfRange(reader);
		await reader.press('ArrowLeft', 'Shift+ArrowRight');
		await reader.open('page.html', await reader.link(/range=0.1\d*~1.12/));
		assert.ok(await reader.page.isVisible('#heat'));
		await expectFiguresOfRange(reader);
	},

	async tracks(reader) {
		await openPage(reader, 'report');
		await reader.press('t');
		const track = await trackPoints(reader);
		const colour = (...at) => reader.pixel('#lanes-canvas', ...track(...at));
		const told = (...at) => reader.hover('#lanes', ...track(...at));

		assert.match(await told(0, 1), /^worker-1 11copy.*main.*Running/);
		assert.match(await told(3, 1), /^sleeper 14sleepmain.*Waiting for 1.00 s/);
		assert.ok(isSlate(await colour(3, 1)));
		assert.match(await told(3, 2.8), /^sleeper 14\[waiting for a CPU\]main/);
		assert.ok((await colour(3, 2.8))[0] < (await colour(3, 1))[0] - 50);
		assert.match(await reader.text('#legend'), /Waiting for a CPU/);
		assert.match(await told(3, 1.8), /No sample/);
		assert.match(await told(4, 2.5), /^\[lost\]/);
		assert.ok(isRed(await colour(4, 2.5)) && !isRed(await colour(4, 1.5)));

		await reader.search('read');
		assert.ok(isPink(await colour(3, 2.4)) && isSlate(await colour(3, 1)));
		assert.ok(!isPink(await colour(0, 2.4)));
		await reader.search('');
		await reader.pick('#threads', /^sleeper/);
		assert.match(await told(0, 1), /^sleeper/);
		await reader.pick('#measure', /^cpu-clock/);
		assert.match(await told(0, 1), /No sample/);
	},

	async heat(reader) {
		await openPage(reader, 'report');
		await reader.press('h');
		const cell = await heatPoints(reader, 10);
		const blue = async (seconds) => (await reader.pixel('#heat-canvas', ...cell(seconds)))[2];

		for (const second of [0, 4, 9])
			assert.ok((await blue(second + 0.41)) < (await blue(second + 0.61)) - 100);
		await reader.search('tick');
		assert.ok(isGrey(await reader.pixel('#heat-canvas', ...cell(4.61))));
		assert.ok(isPink(await reader.pixel('#heat-canvas', ...cell(4.41))));
		await reader.search('');
		await reader.pick('#threads', /^app 7/);
		assert.equal(await blue(4.41), await blue(4.61));
	},

	async crowd(reader) {
		await openPage(reader, 'report');
		await reader.press('t');
		assert.equal(await reader.hover('#lanes', 20, RULER_HEIGHT + 5), 'app 333');
		assert.match(await reader.text('#lanes-below'), /more of 400/);
		await reader.press('+');
		assert.equal(await reader.hover('#lanes', 20, RULER_HEIGHT + 6), 'app 333');
		await reader.page.mouse.down();
		await reader.page.mouse.up();
		assert.match(await reader.text('#threads :checked'), /app 333/);
	},

	async lateBursts(reader) {
		await openPage(reader, 'report');
		await reader.page.waitForSelector('#bursts');
		await reader.press('b');
		assert.deepEqual(await rangeOf(reader), [4, 4.03]);
	},

	async breaks(reader) {
		await openPage(reader, 'report');
		await reader.page.focus('#timeline');
		await reader.press('Home');
		assert.equal((await rangeOf(reader))[0], 0);
		assert.deepEqual(await reader.names(), ['early']);
		await reader.dragTimeline(0.6, 1);
		assert.deepEqual(await reader.names(), ['late']);
		const [since, until] = await rangeOf(reader);
		assert.ok(since > 599);
		await reader.open('page.html', await reader.link(/range=599/));
		await expectRows(
			reader,
			rowsOf('report', `--since=+${since}s`, `--until=+${until}s`),
			EVENT_KEYS,
		);
	},

	async coarser(reader) {
		await openPage(reader, 'report');
		await reader.press('o');
		assert.match(await reader.page.innerText('#graph'), /steps of 100 ms: .*the daemon/);
		await reader.press(...'+++++++');
		assert.match(await reader.text('#clear-time'), /\(100 ms\)/);
		await openPage(reader, 'report', '--period=2s');
		await reader.press('h');
		assert.match(await reader.page.innerText('#graph'), /heat map needs .* 2.00 s: --period/);
		await openPage(reader, 'report', '-d', 'large');
		await reader.press('o');
		assert.match(
			await reader.page.innerText('#graph'),
			/flame chart needs .* so large a session/,
		);
		await reader.press('t', '+', ...Array(8).fill('ArrowLeft'));
		assert.deepEqual(await reader.names(), ['early']);
		await openPage(reader, 'diff');
		for (const key of 'toh') {
			await reader.press(key);
			assert.match(await reader.page.innerText('#graph'), /^A diff has no views of time/);
		}
	},

	async reshaped(reader) {
		for (const filter of ['--thread=11', '--focus=parse', '--ignore=draw', '--hide=copy']) {
			await openPage(reader, 'report', filter);
			await expectRows(reader, rowsOf('report', '-e', 'cpu-clock', filter), EVENT_KEYS);
		}
		const options = ['-e', 'cpu-clock', '--per=1000,3000', '--focus=parse', '--hide=copy'];
		await openPage(reader, 'diff', ...options);
		await expectRows(reader, rowsOf('diff', ...options), {
			old: 'old',
			new: 'new',
			self: 'change',
		});
		assert.equal(await reader.frameAt(2, 0.5), 'parse');
		assert.match(await reader.text('#tooltip'), /500 µs → 333 µs/);
		assert.match(await reader.text('#method'), /per unit of work/);
	},
};
