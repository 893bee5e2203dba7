// Makes pages, and compares what they show with xprof's other reports.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

/** The shell test that has asked. */
export const shell = { env: process.env };

export function xprof(...words) {
	return execFileSync('xprof', words, {
		encoding: 'utf8',
		env: shell.env,
		maxBuffer: Infinity,
		stdio: 'pipe',
	});
}

export function rowsOf(...words) {
	return JSON.parse(xprof(...words, '--format=json')).rows;
}

export async function openPage(reader, ...words) {
	xprof(...words, '--format=html', '-o', 'page.html');
	await reader.open('page.html');
}

/** JSON has nine digits, and null for what is not a number. */
function isClose(shown, wanted) {
	if (wanted === null) return !Number.isFinite(+shown);
	return Math.abs(shown - wanted) <= 1e-6 * Math.abs(wanted) + 1e-12;
}

/** `keys` gives the key of the JSON for each column. Two functions may have one name. */
export async function expectRows(reader, wanted, keys) {
	// A diff lists no function that only calls, while its page does.
	const shown = (await reader.rows()).filter((row) => !('verdict' in row) || row.samples > 0);

	assert.ok(wanted.length, 'the report is empty');
	assert.equal(shown.length, wanted.length);
	for (const row of wanted) {
		const agrees = (each) =>
			Object.entries(keys).every(
				([column, key]) => !(key in row) || isClose(each[column], row[key]),
			);
		const index = shown.findIndex((each) => each.name === row.symbol && agrees(each));

		assert.ok(
			index >= 0,
			JSON.stringify([row, shown.filter(({ name }) => name === row.symbol)]),
		);
		shown.splice(index, 1);
	}
}

export const WEIGHT_KEYS = {
	samples: 'samples',
	'self-weight': 'weight',
	'total-weight': 'total_weight',
};
export const EVENT_KEYS = {
	...WEIGHT_KEYS,
	self: 'share',
	'self-error': 'share_error',
	total: 'total_share',
	'total-error': 'total_share_error',
};
export const METRIC_KEYS = {
	samples: 'samples',
	self: 'weight',
	'self-error': 'error',
	total: 'total_weight',
	'total-error': 'total_error',
	share: 'share',
};

export const isOrange = ([red, , blue]) => red > blue + 30;
export const isBlue = ([red, , blue]) => blue > red + 30;
export const isGrey = (colour) => Math.max(...colour) - Math.min(...colour) < 10;
