// node scenes.js SCENE MILLISECONDS: each scene runs for that much CPU time.
/* global gc */
const vm = require('vm');
const [scene, limit] = process.argv.slice(2);

function repeat(work, share = 1) {
	const start = process.cpuUsage();
	for (let used = 0; used < limit * 1000 * share;) {
		work();
		const { user, system } = process.cpuUsage(start);
		used = user + system;
	}
}

function heavy(x, turns) {
	for (let i = 0; i < 3 * turns; i++) x ^= x * 31 >>> 7; // line A
	for (let i = 0; i < 3 * turns; i++) x ^= x * 33 >>> 7; // line B
	return x + 1;
}

function light(x, turns = 10000) {
	for (let i = 0; i < 2 * turns; i++) x ^= x * 31 >>> 7;
	return x + 1;
}

// A function whose name ends in a letter is called only by those that end in the same one.
function leafA(x) { return x + 1; }
function leafB(x) { return x + 2; }
function callerA(x) { return leafA(x) + leafA(x); }
function callerB(x) { return leafB(x) + leafB(x); }

let kept; // eslint-disable-line no-unused-vars -- what is stored here cannot be optimized away
const makeA = n => function closureA() { for (let i = 0; i < n; i++) kept = makeA(i); };
const makeB = n => function closureB() { for (let i = 0; i < n; i++) kept = makeB(i); };
function parentA(f) { return f(); }
function parentB(f) { return f(); }

class Shop {
	get größe() { return light(1); }
	#注文() { return light(2); }
	run() { return this.größe + this.#注文(); }
}
const table = {};
table.inferred = function () { return light(3); };
const nameless = [];
nameless.push(() => light(4)); // first
nameless.push(() => light(5)); // second

// It exports a function that counts its argument down to 0.
const wasm = Buffer.from('0061736d0100000001050160017f0003020100070501016600000a10010e000340' +
	'200041016b22000d000b0b', 'hex');

const scenes = {
	// Rounds of one length could fall into step with the samples.
	split() {
		repeat(() => {
			for (let i = 0; i < 5; i++) {
				const turns = Math.floor(Math.random() * 20000);
				kept = light(heavy(i, turns), turns);
			}
		});
	},
	calls() {
		repeat(() => { for (let i = 0; i < 50000; i++) kept = callerA(i) + callerB(i); });
	},
	closures() {
		repeat(() => {
			for (let i = 0; i < 500; i++) {
				parentA(makeA(i % 50));
				parentB(makeB(i % 70));
			}
		});
	},
	// Each script gets the addresses of the one before it. This takes --expose-gc.
	churn() {
		let count = 0;
		repeat(() => {
			const letter = 'AAB'[count++ % 3];
			const source = `(function fresh${letter}(x) { for (let i = ${1e6 + count}; i > 7e5; i--) x ^= x * 31; })`;
			// eslint-disable-next-line no-eval -- such code has no script's name
			const fresh = count % 2 ? (0, eval)(source) : vm.runInThisContext(source, '/fresh.js');
			(letter === 'A' ? parentA : parentB)(fresh);
			gc();
		});
	},
	async kinds() {
		const { f } = new WebAssembly.Instance(new WebAssembly.Module(wasm)).exports;
		const hidden = await import('data:text/javascript,export function inUrl(f) { return f("s3cret") }');
		const text = 'ab'.repeat(500), shop = new Shop();
		const parts = [
			() => shop.run(), table.inferred, ...nameless, () => hidden.inUrl(light),
			function viaWasm() { f(1e6); },
			function viaRegExp() { /(a|b)*s3cret\d/.test(text); },
			function viaNative() { JSON.stringify(0, function replacer() { light(6); }); },
		];
		for (const part of parts)
			repeat(part, 1 / 9);
		new (require('worker_threads').Worker)(__filename, { argv: ['inWorker', limit] });
	},
	inWorker() {
		repeat(() => light(7), 1 / 9);
	},
};
scenes[scene]();
