// Usage: node cases.mjs BROWSER
// Runs cases on the sessions that a shell test has made: see lib.sh. Each line of stdin asks for one,
// as {dir, env, words: [CASE, ARGUMENT...]}. A line of stdout answers with the list of what was wrong.

import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { startChromium } from './chromium.mjs';
import {
	EVENT_KEYS,
	METRIC_KEYS,
	WEIGHT_KEYS,
	expectRows,
	isBlue,
	isGrey,
	isOrange,
	openPage,
	rowsOf,
	shell,
	xprof,
} from './figures.mjs';
import { momentCases } from './moments.mjs';
import { navigationCases } from './navigation.mjs';
import { paneCases } from './pane.mjs';
import { Reader } from './reader.mjs';

const SECONDS_1_TO_3 = ['--since', '@1767571201', '--until', '@1767571203'];

const cases = {
	...momentCases,
	...navigationCases,
	...paneCases,

	/** The page opens on the event or metric of the report's first row. */
	async figures(reader, ...options) {
		const rows = rowsOf('report', ...options);

		await openPage(reader, 'report', ...options);
		await expectRows(
			reader,
			rows.filter((row) => row.event === rows[0].event),
			'like_zero' in rows[0] ? METRIC_KEYS : EVENT_KEYS,
		);
	},

	async bytes(reader) {
		await openPage(reader, 'report');
		assert.match(await reader.text('#details-body'), /97\.7 KiB/);
	},

	async wakers(reader) {
		await openPage(reader, 'report');
		await reader.pick('#measure', /^wakers$/);
		await reader.page.click('#table-rows >> text="releases_table"');
		// It ends one of six equal waits.
		assert.match(await reader.text('#details-body'), /^Callers[12]\d\.\d+%locks/);
		await reader.search('wants_table');
		assert.deepEqual(await reader.names(), ['wants_table']);
	},

	async zoom(reader) {
		await openPage(reader, 'report');
		assert.equal(await reader.frameAt(1, 0.5), 'app');
		assert.equal(await reader.frameAt(3, 0.2), 'parse');
		assert.match(
			await reader.text('#tooltip'),
			/Total≥50.00% · 500 ms · 500 samplesSelf10.00%/,
		);
		assert.equal(await reader.frameAt(3, 0.6), 'draw');
		assert.equal(await reader.frameAt(2, 0.85), '[truncated]');
		await reader.clickFrame(3, 0.6);
		assert.equal(await reader.frameAt(3, 0.01), 'draw');
		assert.equal(await reader.frameAt(4, 0.6), 'copy');
		assert.equal(await reader.frameAt(4, 0.7), null);
		assert.equal(await reader.text('#details-name'), 'draw');

		const link = new URL(reader.page.url()).hash;
		await reader.page.goBack();
		await reader.page.waitForSelector('#reset-zoom', { state: 'hidden' });
		assert.equal(await reader.frameAt(3, 0.01), 'parse');
		await reader.open('page.html', link);
		assert.equal(await reader.frameAt(3, 0.01), 'draw');
		await reader.page.click('#reset-zoom');
		assert.equal(await reader.frameAt(3, 0.02), 'parse');
		await reader.page.keyboard.down('Control');
		for (let i = 0; i < 4; i++) await reader.page.mouse.wheel(0, -60);
		await reader.page.waitForSelector('#reset-zoom');
		await reader.settle();
		assert.equal(await reader.frameAt(3, 0.7), 'parse');
	},

	async inverted(reader) {
		await openPage(reader, 'report');
		await reader.page.check('#inverted');
		assert.equal(await reader.frameAt(1, 0.49), 'copy');
		assert.equal(await reader.frameAt(2, 0.29), 'parse');
		assert.equal(await reader.frameAt(2, 0.31), 'draw');
		assert.equal(await reader.frameAt(3, 0.1), 'parse');
		await reader.page.check('#fold');
		assert.equal(await reader.frameAt(3, 0.1), 'main');
		await reader.page.uncheck('#inverted');
		assert.equal(await reader.frameAt(4, 0.1), 'copy');

		await openPage(reader, 'report', '--callers', 'copy');
		assert.equal(await reader.frameAt(0, 0.5), 'copy');
		assert.equal(await reader.frameAt(1, 0.59), 'parse');
		assert.equal(await reader.frameAt(1, 0.61), 'draw');
	},

	async search(reader) {
		const search = (text) => reader.search(text);

		await openPage(reader, 'report');
		const before = await reader.colourAt(3, 0.2);
		await reader.page.keyboard.type('/PARSE');
		assert.equal(await reader.text('#matched'), '50.00% matched · 1 function');
		assert.deepEqual(await reader.names(), ['parse']);
		assert.notDeepEqual(await reader.colourAt(3, 0.2), before);
		assert.equal(await search('^(parse|copy)$'), '70.00% matched · 2 functions as a pattern');
		assert.equal(await search('[module]'), '50.00% matched · 1 function by binary');
		assert.equal(await search('(('), 'No match');
		await search('copy');
		await reader.press('Enter');
		assert.equal(await reader.text('#spoken'), 'copy, 30.00%');
		await reader.press('Enter');
		assert.equal(await reader.text('#spoken'), 'copy, 20.00%');
		await reader.press('Escape');
		assert.equal((await reader.names()).length, 6);
	},

	async table(reader) {
		const calls = async (id) => (await reader.texts(`#${id} li`)).join();

		await openPage(reader, 'report');
		assert.equal((await reader.names())[0], 'copy');
		assert.equal(await calls('callers'), '≥30.00%parse,≥20.00%draw');
		await reader.page.click('th[data-column=total] button');
		assert.equal((await reader.names())[0], 'main');
		await reader.page.click('th[data-column=name] button');
		assert.equal((await reader.names()).join(), 'copy,draw,main,parse,scan,serve');
		await reader.page.click('th[data-column=name] button');
		assert.equal((await reader.names())[0], 'serve');
		await reader.page.click('#table-rows >> text=main');
		assert.equal(await calls('callees'), '≥50.00%parse,≥30.00%draw');
		await reader.page.click('#callees >> text=parse');
		assert.equal(await calls('callers'), '≥50.00%main');
		await reader.page.click('#graph-callees');
		assert.equal(await reader.frameAt(0, 0.5), 'parse');
		assert.equal(await reader.frameAt(1, 0.7), 'scan');

		await openPage(reader, 'report', '--sort', 'total');
		assert.equal((await reader.names())[0], 'main');
	},

	async timeline(reader) {
		await openPage(reader, 'report');
		await reader.dragTimeline(0.26, 0.74);
		assert.match(await reader.text('#clear-time'), /^1 s to 3 s/);
		await expectRows(
			reader,
			rowsOf('report', '-e', 'cpu-clock', ...SECONDS_1_TO_3),
			EVENT_KEYS,
		);
		assert.equal(await reader.frameAt(3, 0.2), 'draw');
		await reader.page.click('#clear-time');
		assert.equal(await reader.page.getAttribute('#total', 'data-samples'), '1000');
		await reader.page.focus('#timeline');
		await reader.press('ArrowRight', 'Shift+ArrowRight', 'Shift+ArrowRight');
		assert.match(await reader.text('#clear-time'), /^0 s to 0.3 s/);
		assert.equal(await reader.page.getAttribute('#total', 'data-samples'), '400');
		await reader.press('ArrowRight');
		assert.ok(await reader.page.isVisible('#flame-empty'));
	},

	async pickers(reader) {
		const threads = rowsOf('report', '-e', 'cpu-clock', '--by', 'thread,symbol');

		await openPage(reader, 'report', '-M', 'net = hits - misses', '-M', 'misses / hits');
		await reader.pick('#measure', /^misses \/ hits/);
		await expectRows(reader, rowsOf('report', '-M', 'misses / hits'), METRIC_KEYS);
		await reader.pick('#measure', /^misses$/);
		await expectRows(reader, rowsOf('report', '-e', 'misses'), EVENT_KEYS);
		await reader.pick('#measure', /^cpu-clock$/);
		await reader.pick('#threads', /^app 11 \(30.00%\)/);
		await expectRows(
			reader,
			threads.filter((row) => row.thread === 11),
			WEIGHT_KEYS,
		);
		await reader.pick('#threads', /^server/);
		assert.deepEqual(await reader.names(), ['serve']);
	},

	async keyboard(reader) {
		await openPage(reader, 'report');
		await reader.press('ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight');
		assert.equal(await reader.text('#spoken'), 'draw, 30.00%');
		await reader.press('Enter');
		assert.equal(await reader.frameAt(3, 0.01), 'draw');
		await reader.press('Escape', 'i');
		assert.equal(await reader.frameAt(1, 0.1), 'copy');
		await reader.press('3', 'Home', 'ArrowDown');
		assert.ok(await reader.page.isHidden('#flame'));
		assert.equal(await reader.text('#details-name'), (await reader.names())[1]);
		await reader.press('?');
		assert.ok(await reader.page.isVisible('#help'));
		await reader.press('Escape');
		assert.ok(await reader.page.isHidden('#help'));
	},

	async signs(reader) {
		await openPage(reader, 'report', '-M', 'hits - misses');
		assert.match(await reader.text('#total'), /^In all: 0 ± .*gains 4,000, losses 4,000/);
		assert.equal(await reader.frameAt(3, 0.1), 'draw');
		assert.match(await reader.text('#tooltip'), /Total−3,000/);
		for (const colorScheme of ['light', 'dark']) {
			await reader.page.emulateMedia({ colorScheme });
			await reader.settle();
			assert.ok(isBlue(await reader.colourAt(3, 0.1)));
			assert.ok(isOrange(await reader.colourAt(3, 0.9)));
		}
	},

	async themes(reader) {
		const paper = () =>
			reader.page.$eval('body', (body) => getComputedStyle(body).backgroundColor);

		await reader.page.setViewportSize({ width: 400, height: 700 });
		await reader.page.emulateMedia({ colorScheme: 'dark' });
		await openPage(reader, 'report');
		assert.equal(await paper(), 'rgb(22, 24, 28)');
		const dark = await reader.colourAt(3, 0.2);
		await reader.pick('#theme', /Light/);
		assert.equal(await paper(), 'rgb(255, 255, 255)');
		assert.notDeepEqual(await reader.colourAt(3, 0.2), dark);
		assert.notDeepEqual(await reader.colourAt(4, 0.6), await reader.colourAt(3, 0.6));
		assert.equal(await reader.page.$eval('html', (html) => html.scrollWidth), 400);
		assert.equal(await reader.frameAt(3, 0.6), 'draw');
	},

	async loss(reader) {
		const { caveats } = JSON.parse(xprof('report', '--format=json'));

		await openPage(reader, 'report');
		assert.deepEqual(await reader.texts('#summary .caveat'), [
			'200 lost (10.00%)',
			'100 truncated (5.56%)',
		]);
		assert.ok(caveats.length);
		assert.deepEqual(await reader.texts('#caveats li'), caveats);
	},

	async unseen(reader) {
		await openPage(reader, 'report');
		assert.equal(await reader.frameAt(1, 0.25), '[lost]');
		assert.match(await reader.text('#tooltip'), /Total50\.00%/);
		assert.deepEqual((await reader.texts('#table-rows [data-column=total]')).sort(), [
			'25.00%',
			'50.00%',
			'≥25.00%',
			'≥25.00%',
		]);
		await reader.pick('#threads', /^app/);
		await expectRows(reader, rowsOf('report', '--command=app'), EVENT_KEYS);
	},

	async names(reader) {
		await openPage(reader, 'report');
		assert.deepEqual((await reader.names()).sort(), [
			'"\\u003c\'&amp',
			'<!--<script>',
			'</script><img src=x onerror=alert(1)>',
			'__proto__',
			'bad\ufffdbyte',
		]);
		assert.equal(await reader.frameAt(1, 0.5), '</select><i>');
		assert.equal(await reader.frameAt(3, 0.5), '</script><img src=x onerror=alert(1)>');
		assert.match(await reader.page.title(), /<\/title><b>/);
		assert.equal(await reader.page.locator('img, b').count(), 0);
	},

	/** Even a script that got in could send nothing, and a damaged address does no harm. */
	async policy(reader) {
		await openPage(reader, 'report');
		await reader.open(
			'page.html',
			'#measure=99&fn=1e9&focus=99999&zoom=7.x.-1&range=9~x&lens=-1&view=x&sort=%&threads=t',
		);
		const refused = await reader.page.evaluate(
			() =>
				new Promise((done) => {
					addEventListener('securitypolicyviolation', (event) =>
						done(event.effectiveDirective),
					);
					fetch('data:,').then(
						() => done('nothing'),
						() => {},
					);
				}),
		);
		assert.equal(refused, 'connect-src');
		reader.page.removeAllListeners('console');
		reader.complaints = reader.complaints.filter(
			(text) => !/Content Security Policy/.test(text),
		);
	},

	async deep(reader) {
		await openPage(reader, 'report');
		assert.match(await reader.text('#rows-above'), /^↑ 4,9\d\d rows/);
		await reader.page.fill('#search', 'bottom');
		await reader.press('Enter');
		assert.equal(await reader.text('#spoken'), 'bottom, 50.00%');
		await reader.page.check('#fold');
		assert.equal(await reader.frameAt(4, 0.1), 'bottom');
		await reader.page.check('#inverted');
		assert.equal(await reader.frameAt(3, 0.1), 'main');
		await expectRows(reader, rowsOf('report', '--symbol', 'bottom'), EVENT_KEYS);
	},

	async large(reader) {
		const isCut = (cells) => cells.some((cell) => cell.scrollWidth > cell.clientWidth);

		await openPage(reader, 'report');
		assert.equal(await reader.page.$$eval('#table td.figure', isCut), false);
		await reader.pick('#measure', /^hits/);
		assert.deepEqual(await reader.texts('td[data-column=self-weight]'), ['1.000 G', '12.35 M']);
		assert.equal(await reader.page.$$eval('#table td.figure', isCut), false);
	},

	async empty(reader, ...options) {
		await openPage(reader, 'report', ...options);
		assert.match(await reader.page.innerText('body'), /There are no samples/);
		await reader.press('ArrowDown', 'Enter', 'n', 'c', 'i', '3', 'End', 'Enter', 's');
	},

	async flat(reader, ...options) {
		await cases.figures(reader, ...options);
		assert.match(await reader.text('#details-body'), /no stacks/);
		assert.equal(await reader.page.locator('th[data-column=total]').count(), 0);
		assert.ok(await reader.frameAt(3, 0.1));
	},

	async long(reader) {
		await cases.figures(reader);
		await reader.dragTimeline(0.001, 0.6);
		assert.match(await reader.text('#clear-time'), /^00:00:00 to 2026-01-06 /);
		assert.deepEqual(await reader.names(), ['early']);
	},

	async coarse(reader) {
		await openPage(reader, 'report');
		await reader.page.focus('#timeline');
		await reader.press('Home');
		assert.match(await reader.text('#clear-time'), /^0 s to 0.2 s/);
		await expectRows(reader, rowsOf('report', '--until', '@1767571200.2'), EVENT_KEYS);
		assert.match((await reader.texts('#threads option')).at(-1), /and 2900 smaller/);
	},

	async source(reader, text, ...options) {
		const lines = rowsOf('report', '--by', 'symbol,line').filter(
			({ symbol }) => symbol === 'warm',
		);

		await openPage(reader, 'report', ...options);
		await reader.page.click('#table-rows >> text="warm"');
		await reader.page.click('button[value=source]');
		assert.match(await reader.text('#source'), new RegExp(text));
		assert.ok(lines.length);
		for (const { line, samples } of lines)
			assert.equal(
				await reader.page.getAttribute(`tr[data-line="${line}"] td`, 'data-samples'),
				`${samples}`,
			);
	},

	async stale(reader) {
		await reader.page.setViewportSize({ width: 1300, height: 700 });
		await openPage(reader, 'report');
		await reader.page.click('#table-rows >> text="warm"');
		await reader.page.click('button[value=source]');
		assert.match(await reader.text('#source .caveat'), /newer than the binary/);
		assert.ok(await reader.page.$eval('#details-body', (body) => body.scrollTop > 0));

		const boxOf = (selector) => reader.page.locator(selector).first().boundingBox();
		const [pane, note, line] = await Promise.all(
			['#details-body', '#source .caveat', '.hottest'].map(boxOf),
		);
		assert.ok(note.y >= pane.y - 1 && note.width <= pane.width);
		assert.ok(line.y >= note.y + note.height && line.y + line.height <= pane.y + pane.height);
	},

	async overloads(reader) {
		await openPage(reader, 'report');
		assert.deepEqual(await reader.texts('td.name'), [
			'work(int)',
			'work(double)',
			'void go<int>()',
			'void go<long>()',
			'sort<...> [int]',
			'sort<...> [double]',
			'only<...>',
			'main',
		]);
		assert.equal(await reader.frameAt(3, 0.85), 'sort<...> [int]');
		assert.match(await reader.search('only<...>'), /1 function$/);
		assert.match(await reader.search('go<...>'), /2 functions$/);
		assert.match(await reader.search('sort<...> [double]'), /1 function$/);
	},

	async commands(reader) {
		await openPage(reader, 'report');
		assert.equal(await reader.search('module'), '25.00% matched · 1 function by binary');
		assert.equal(await reader.search('mod'), '25.00% matched · 1 function by binary');
		assert.equal(await reader.search('tool'), '100.00% matched · the stacks under moduletool');
		assert.equal((await reader.names()).length, 2);
	},

	async narrow(reader) {
		const next = async (key) => {
			await reader.press(key);
			return reader.text('#spoken');
		};

		await openPage(reader, 'report');
		await reader.search('needle');
		assert.equal(await next('Enter'), 'needle_wide, 10.00%');
		assert.equal(await next('Enter'), 'needle, 0.03%');
		assert.equal(await reader.frameAt(4, 0.5), 'needle');
		assert.equal(await next('Enter'), 'needle, 0.01%');
		assert.equal(await reader.frameAt(3, 0.5), 'other');
		assert.equal(await next('Enter'), 'needle_wide, 10.00%');
		assert.ok(await reader.page.isHidden('#reset-zoom'));
		assert.equal(await next('Shift+Enter'), 'needle, 0.01%');

		await reader.page.check('#inverted');
		await reader.search('other');
		assert.equal(await next('Enter'), 'other, 0.01%');
		assert.equal(await reader.frameAt(2, 0.9), 'other');
	},

	async filters(reader) {
		await openPage(reader, 'report');
		assert.ok(await reader.page.isHidden('#method'));
		await openPage(reader, 'report', '--symbol', 'draw', '--command', 'app');
		assert.ok(await reader.page.isVisible('#method'));
		for (const part of ['#method', '#facts'])
			assert.match(await reader.text(part), /Filtered by --symbol draw --command app/);
		assert.equal(
			await reader.text('#total'),
			'In all: 1.00 s · 1,000 samples. Filtered: 30.00% · 300 ms · 300 samples',
		);
	},

	async waits(reader) {
		const isSlate = ([red, , blue]) => blue > red && blue < red + 30;

		await openPage(reader, 'report', '-M', 'wall = cpu-clock + off-cpu');
		assert.match(await reader.text('#legend'), /Waiting/);
		assert.equal(await reader.frameAt(3, 0.3), 'sleep');
		assert.ok(isSlate(await reader.colourAt(3, 0.3)));
		assert.equal(await reader.frameAt(3, 0.9), 'copy');
		assert.ok(isBlue(await reader.colourAt(3, 0.9)));
		await reader.pick('#measure', /^off-cpu/);
		assert.ok(isSlate(await reader.colourAt(3, 0.3)));
	},

	async themeStays(reader) {
		await openPage(reader, 'report');
		await reader.clickFrame(3, 0.6);
		await reader.pick('#theme', /Dark/);
		await reader.page.goBack();
		await reader.settle();
		assert.equal(await reader.page.inputValue('#theme'), 'dark');
		await reader.page.waitForSelector('#reset-zoom', { state: 'hidden' });
		assert.equal(await reader.page.getAttribute('html', 'class'), 'dark');
	},

	async inlined(reader, symbol) {
		await cases.figures(reader);
		assert.match(await reader.search(symbol), /turn on Inlined calls/);
		await reader.page.check('#inlines');
		assert.match(await reader.text('#matched'), /% matched/);
		await reader.search('');
		await expectRows(reader, rowsOf('report', '--inline'), EVENT_KEYS);
		assert.match(await reader.text('#legend'), /Inlined/);
	},

	async diff(reader, ...options) {
		const rows = rowsOf('diff', ...options);
		const verdicts = (list, pattern) => list.filter(({ verdict }) => pattern.test(verdict));

		await openPage(reader, 'diff', ...options);
		await expectRows(reader, rows, {
			old: 'old',
			new: 'new',
			self: 'change',
			'self-error': 'noise',
		});
		const shown = await reader.rows();
		for (const pattern of [/grew/, /shrank/]) {
			assert.ok(verdicts(rows, pattern).length);
			assert.deepEqual(
				verdicts(shown, pattern)
					.map((row) => row.name)
					.sort(),
				verdicts(rows, pattern)
					.map((row) => row.symbol)
					.sort(),
			);
		}
		assert.match(
			await reader.text('#table-rows td[data-column=self]'),
			options.length ? /%$/ : /s$/,
		);
		if (options.length) return;

		assert.equal(await reader.frameAt(3, 0.2), 'slower');
		assert.ok(isOrange(await reader.colourAt(3, 0.2)));
		assert.equal(await reader.frameAt(3, 0.6), 'same');
		assert.ok(
			!isOrange(await reader.colourAt(3, 0.6)) && !isBlue(await reader.colourAt(3, 0.6)),
		);
		assert.equal(await reader.frameAt(3, 0.9), 'removed');
		assert.ok(isBlue(await reader.colourAt(3, 0.9)));
		await reader.pick('#side', /: new/);
		assert.equal(await reader.frameAt(3, 0.99), 'same');
		await reader.pick('#threads', /^app/);
		assert.deepEqual(verdicts(await reader.rows(), /./), []);
	},

	/** No function has a verdict, but the total has. */
	async totalGrew(reader, ...options) {
		assert.ok(rowsOf('diff', ...options).every(({ verdict }) => verdict === 'same'));
		await openPage(reader, 'diff', ...options);
		assert.match(await reader.text('#total'), /\(\+30.00%\).* ▲ grew, beyond the noise of \d/);
		assert.equal(await reader.frameAt(0, 0.5), '[all]');
		assert.match(await reader.text('#tooltip'), /▲ grew/);
		assert.equal(await reader.frameAt(2, 0.5), 'main');
		for (const row of [0, 2]) assert.ok(isOrange(await reader.colourAt(row, 0.5)));
		assert.ok(isGrey(await reader.colourAt(3, 0.505)));
	},

	async totalStayed(reader) {
		const total = /^In all: \+20 ms \(\+1.00%\) · 2.00 s → 2.02 s · within the noise of \d+ ms/;

		await openPage(reader, 'diff');
		assert.match(await reader.text('#total'), total);
		assert.ok(isGrey(await reader.colourAt(0, 0.5)));
		await openPage(reader, 'diff', '--symbol', 'more');
		assert.match(await reader.text('#total'), total);
		assert.match(await reader.text('#total'), /Filtered: \+520 ms \(\+104.00%\)/);
		await openPage(reader, 'diff', '--normalize');
		assert.equal(await reader.text('#total'), 'In all: 100.00% of each side');
	},

	async paths(reader) {
		await openPage(reader, 'diff');
		for (const [part, caller, isRight] of [
			[0.2, 'busier', isOrange],
			[0.6, 'above', isGrey],
			[0.9, 'below', isGrey],
		]) {
			assert.equal(await reader.frameAt(3, part), caller);
			assert.equal(await reader.frameAt(4, part), 'leaf');
			assert.match(await reader.text('#tooltip'), /grew/);
			for (const row of [3, 4]) assert.ok(isRight(await reader.colourAt(row, part)), caller);
		}
	},

	async madeUp(reader) {
		await openPage(reader, 'diff');
		assert.equal(await reader.frameAt(3, 0.1), 'gone');
		assert.ok(isBlue(await reader.colourAt(3, 0.1)));
		assert.ok(isGrey(await reader.colourAt(2, 0.1)));
	},

	async oneFlat(reader, side) {
		await openPage(reader, 'diff');
		assert.match(await reader.text('#caveats'), new RegExp(`The ${side} side has no stacks`));
		assert.deepEqual(await reader.names(), ['work', 'main']);
		assert.equal(await reader.page.locator('th[data-column=total]').count(), 0);
		assert.match(await reader.text('#details-body'), /no stacks/);
		assert.equal(await reader.frameAt(3, 0.7), 'work');
		assert.match(await reader.text('#tooltip'), /Self0 ms.*300 ms → 300 ms/);
		await openPage(reader, 'diff', '--symbol', 'main');
		assert.match(await reader.text('#total'), /Filtered: 0 ms.*100 ms → 100 ms/);
	},
};

let browser, page;

/** A new window would cost more than a case does, so all have the same one. */
async function complaintsOf({ dir, env, words: [name, ...options] }) {
	browser ??= await startChromium(process.argv[2]);
	page ??= await browser.newPage();
	await page.setViewportSize({ width: 1300, height: 900 });
	await page.emulateMedia({ colorScheme: 'light' });
	await page.keyboard.up('Control');
	await page.mouse.move(0, 0);
	const reader = new Reader(page);

	process.chdir(dir);
	shell.env = env;
	await cases[name](reader, ...options).catch((error) => reader.complaints.push(error.stack));
	await page.evaluate(() => location.protocol === 'file:' && localStorage.clear());
	page.removeAllListeners();
	return reader.complaints;
}

for await (const line of createInterface({ input: process.stdin }))
	console.log(
		JSON.stringify(await complaintsOf(JSON.parse(line)).catch((error) => [error.stack])),
	);
await browser?.close();
