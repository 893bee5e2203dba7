# shellcheck shell=bash disable=SC2154 # tests/shell/lib.sh sets them
# Starting a browser costs more than most cases do, so those of a file share one. It ends with the
# file, whose end closes the pipe of requests.

# The shell renders as chromium does, in a third of the time.
chromium=$(command -v chromium-headless-shell || echo chromium)

has_playwright() {
	[ -d "$top/report/html/node_modules/playwright-core" ]
}

if command -v node >/dev/null && has_playwright && ! is_left_out "$chromium"; then
	coproc browser {
		HOME=$(mktemp -d)
		node "$top/tests/browser/cases.mjs" "$chromium"
		rm -rf "$HOME"
	}
	disown
	# A case is a subshell, and would not inherit a coprocess's own descriptors.
	exec {to_browser}>&"${browser[1]}" {from_browser}<&"${browser[0]}"
fi

# browse CASE [ARGUMENT...]: runs that case of cases.mjs here.
browse() {
	local complaints
	need "$chromium" node
	has_playwright || skip "needs npm, and a run of scripts/npm-tools"
	flock 9
	jq -nc --arg dir "$PWD" --arg words "$(printf '%s\n' "$@")" \
		'{$dir, env: $ENV, words: ($words | split("\n"))}' >&"$to_browser"
	read -r -t 600 -u "$from_browser" complaints || fail "the browser gave no answer"
	[ "$complaints" = '[]' ] || fail "$(jq -r '.[]' <<<"$complaints")"
} 9>"$scratch/browser.lock"
