// For all the JavaScript in the tree. Paths are from the top, where scripts/lint runs eslint.

import js from '@eslint/js';
import globals from 'globals';

export default [
	{ ignores: ['build/', 'build-aux/'] },
	js.configs.recommended,
	{
		rules: {
			eqeqeq: 'error',
			'no-var': 'error',
			'prefer-const': 'error',
			'no-eval': 'error',
			// Names come from the profiled program, and must stay text.
			'no-restricted-properties': [
				'error',
				...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
					property,
				})),
			],
		},
	},
	{ files: ['report/**/*.js'], languageOptions: { globals: globals.browser } },
	{
		files: ['tests/**/*.js'],
		languageOptions: { sourceType: 'commonjs', globals: globals.node },
	},
	// These hand functions to a browser.
	{ files: ['**/*.mjs'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
