# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets them
# The part of bench/run that measures --heap beside heaptrack, and --wall beside perf.

# seconds_under RECORDER...: the elapsed time of `program` alone, without the recorder's start and end.
seconds_under() {
	"$@" ./measure inner "${program[@]}" >/dev/null 2>&1
	cut -d ' ' -f 1 inner
}

# heaptrack follows no child, so it starts the program itself, which then reads its own clock.
timed_by_itself() {
	"$@" "${program[@]}" 2>/dev/null | sed -n 's/^seconds //p'
}

# in_turns NAME EXPRESSION TIMER: of 11 rounds. The expression has the seconds `plain` and `taken`.
in_turns() {
	local _ column
	for _ in {1..11}; do
		echo "$($3 env) $($3 "${recorder[@]}") $($3 "${rival[@]}")"
	done >rounds
	for column in 2 3; do
		awk "{ plain = \$1; taken = \$$column; print $2 }" rounds | sort -g | sed -n '3p; 6p; 9p' | xargs
	done | xargs | awk -v name="$1" '{ printf "%-44s %7.2f (%.2f to %.2f) %9.2f %8.3g\n", name, $2, $1, $3, $5, $2 / $5 }'
}

compare_bytes() {
	"$xprof" record -q -d xprof.data --heap=1 -- "${program[@]}" >/dev/null
	heaptrack -o peer "${program[@]}" >/dev/null 2>&1
	heaptrack_print -f peer.* --disable-builtin-suppressions --flamegraph-cost-type leaked -F peer-stacks >/dev/null
	"$xprof" report -d xprof.data --threshold 0 --format json |
		jq -r '.rows[] | select(.weight > 0) | "\(.symbol) \(.weight)"' | sort >ours
	sed -En 's/^(.*;)?(\w+)[^;]*; ([1-9][0-9]*)$/\2 \3/p' peer-stacks |
		awk '{ bytes[$1] += $2 } END { for (name in bytes) print name, bytes[name] }' | sort >theirs
	echo "--heap=1, ${program[*]}: $(comm -12 ours theirs | wc -l) functions leak the same bytes, $(comm -3 ours theirs | wc -l) lines differ"
	comm -3 ours theirs
}

measure_heap() {
	local steps scene program recorder=("$xprof" record -q -d xprof.data --heap --) rival=(heaptrack -o peer)
	gcc -O2 -D_GNU_SOURCE -pthread "$top/tests/workloads/heap.c" -o heap
	gcc -O2 "$top/bench/allocate.c" -o allocate
	printf '%-44s %22s %9s %8s\n' '' 'xprof (middle half)' heaptrack ratio
	# As many steps as bring this machine's rate down to 8 million a second, and no lower.
	for ((steps = 200; steps > 0; steps -= 5)); do
		program=(./allocate 4000000 "$steps")
		awk "BEGIN { exit $(timed_by_itself env) > 0.5 }" && break
	done
	in_turns "times as long, 8 million allocations a second" 'taken / plain' timed_by_itself
	program=(./allocate 10000000)
	in_turns "ns more for a pair, in a bare loop" '(taken - plain) * 100' timed_by_itself
	recorder=("$xprof" record -q -d xprof.data --heap=1G --)
	in_turns "ns more for a pair that is not sampled" '(taken - plain) * 100' timed_by_itself
	for scene in family threads; do
		program=(./heap "$scene")
		compare_bytes
	done
}

measure_waits() {
	local program=(taskset -c 0 ./events rally 25000) recorder=("$xprof" record -q -d xprof.data --wall --)
	local rival=(perf record -q --no-bpf-event -B -N -o /dev/null -e sched:sched_switch -e sched:sched_waking --call-graph dwarf --)
	gcc -O2 -D_GNU_SOURCE -pthread "$top/tests/workloads/events.c" -o events
	printf '%-44s %22s %9s %8s\n' '' 'xprof (middle half)' perf ratio
	in_turns "us more for a switch, with wakers" '(taken - plain) * 20' seconds_under
	recorder=("${recorder[@]:0:6}" --no-wakers --)
	rival=("${rival[@]:0:10}" "${rival[@]:12}")
	in_turns "us more for a switch, without" '(taken - plain) * 20' seconds_under
}
