# shellcheck shell=bash
# Comparing an import with perf's report. Both read the same samples, so their counts must be equal.

# perf_rows FILE KEYS [OPTION...]: lines of "event|KEY...|samples".
perf_rows() {
	local ungrouped=(--no-group)
	# In the format of a pipe, whose header has 16 bytes, this option crashes perf 6.1 for about one file in 100.
	(($(od -An -j8 -N8 -td8 "$1") != 16)) || ungrouped=()
	timeout 120 perf report -i "$1" --stdio --no-inline --no-children "${ungrouped[@]}" --no-branch-stack \
		--no-itrace -g none -t '|' -F "sample,$2" "${@:3}" 2>/dev/null | awk -F ' *[|] *' '
		/^# Samples: / { event = $0; sub(/^[^\047]*\047/, "", event); sub(/\047$/, "", event) }
		!/^#/ && NF > 1 {
			key = event
			for (i = 2; i <= NF; i++) {
				sub(/^\[[.k]\] /, "", $i); sub(/ *$/, "", $i); sub(/\.kallsyms/, "", $i)
				sub(/^\[JIT\].*/, "[anon]", $i); sub(/ \(deleted\)$/, "", $i); sub(/vdso32/, "vdso", $i)
				key = key "|" $i
			}
			sum[key] += $1
		}
		END { for (key in sum) print key "|" sum[key] }' | sort
}

# our_rows [symbol]: the same, by image.
# shellcheck disable=SC2120 # the tests pass it
our_rows() {
	json ".rows | map(select(.samples > 0) | .image |= sub(\".*/\"; \"\") | .image |= sub(\"^.jit.$\"; \"[anon]\") |
		.key = ([.event, .image, .symbol // empty] | join(\"|\"))) | group_by(.key)[] |
		\"\(.[0].key)|\(map(.samples) | add)\"" --by "event,image${1:+,$1}" | sort
}

expect_perfs_images() {
	perf_rows "$1" dso >theirs
	our_rows >ours
	diff theirs ours || fail "perf's counts (<) for $1 are not xprof's (>)"
}

# named SYMBOL [OPTION...]: its samples.
named() {
	json "[.rows[] | select(.symbol == \"$1\") | .samples] | add // 0" "${@:2}"
}

build_id_of() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}
