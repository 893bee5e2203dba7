// Starts a chromium from PATH, with no traffic of its own.

import { execFileSync } from 'node:child_process';
import { chromium } from '../../report/html/node_modules/playwright-core/index.mjs';

export function startChromium(program = 'chromium') {
	return chromium.launch({
		executablePath: execFileSync('sh', ['-c', 'command -v "$0"', program], {
			encoding: 'utf8',
		}).trim(),
		args: ['--disable-gpu', '--disable-quic'],
	});
}
