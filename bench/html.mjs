// Usage: node html.mjs ROUNDS PAGE SPEEDSCOPE_JSON
// Opens each in turn, in a new tab, and prints the time until its flame graph has been drawn.

import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { startChromium } from '../tests/browser/chromium.mjs';

const [rounds, pageFile, profileFile] = process.argv.slice(2);
const speedscope = new URL('../report/html/node_modules/speedscope/dist/release/index.html', import.meta.url);

// As speedscope's own command hands a file over.
writeFileSync(
	'profile.js',
	`speedscope.loadFileFromBase64("profile.json", "${readFileSync(profileFile, 'base64')}")`,
);
const viewers = [
	{
		name: 'xprof',
		file: pageFile,
		url: pathToFileURL(pageFile).href,
		isReady: () => document.body?.dataset.ready,
		seconds: [],
	},
	{
		name: 'speedscope',
		file: profileFile,
		url: `${speedscope}#localProfilePath=${resolve('profile.js')}`,
		isReady: () => document.title.endsWith(' - speedscope'),
		seconds: [],
	},
];

const browser = await startChromium();
for (let round = 0; round < rounds; round++) {
	for (const { url, isReady, seconds } of viewers) {
		const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });

		// A new window has work of its own.
		await page.waitForTimeout(2000);
		await page.goto(url, { waitUntil: 'commit' });
		await page.waitForFunction(isReady, null, { timeout: 300_000 });
		const ms = await page.evaluate(
			() =>
				new Promise((done) =>
					requestAnimationFrame(() =>
						requestAnimationFrame(() => done(performance.now())),
					),
				),
		);
		seconds.push(ms / 1000);
		await page.close();
	}
}
await browser.close();

for (const { name, file, seconds } of viewers) {
	const sorted = seconds.sort((a, b) => a - b).map((each) => each.toFixed(2));
	const size = (statSync(file).size / 1e6).toFixed(1);

	console.log(
		`${name}: ${size} MB, median ${sorted[sorted.length >> 1]} s (${sorted[0]} to ${sorted.at(-1)})`,
	);
}
