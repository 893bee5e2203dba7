// Light or dark. That is the reader's choice, so the browser keeps it and no link does.

import { byId } from './dom.js';

const THEME_KEY = 'xprof-theme';

/** A browser may refuse storage to a file. */
function themeStorage() {
	try {
		return localStorage;
	} catch {
		return undefined;
	}
}

/** Fires "themechange" on the window, for the canvases. */
export function addTheme() {
	const choice = /** @type {HTMLSelectElement} */ (byId('theme'));
	const prefersDark = matchMedia('(prefers-color-scheme: dark)');
	const apply = () => {
		const isDark = choice.value === 'dark' || (choice.value !== 'light' && prefersDark.matches);

		document.documentElement.classList.toggle('dark', isDark);
		dispatchEvent(new Event('themechange'));
	};

	choice.value = themeStorage()?.getItem(THEME_KEY) ?? 'auto';
	choice.addEventListener('change', () => {
		apply();
		themeStorage()?.setItem(THEME_KEY, choice.value);
	});
	prefersDark.addEventListener('change', apply);
	apply();
}
