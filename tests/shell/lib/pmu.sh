# shellcheck shell=bash disable=SC2154 # the parts of lib.sh share variables
# A stand-in for a PMU, whose words tests/workloads/pmu.c explains; and known answers for a real one.

# add_pmu NAME TYPE [FILE TEXT]...: to the stand-in's sysfs, with x86's fields.
add_pmu() {
	local i dir=sys/bus/event_source/devices/$1
	mkdir -p "$dir"/{caps,events,format}
	echo "$2" >"$dir/type"
	echo config:0-7 >"$dir/format/event"
	echo config:8-15 >"$dir/format/umask"
	for ((i = 3; i < $#; i += 2)); do
		echo "${*:i+1:1}" >"$dir/${*:i:1}"
	done
}

# stand_in [WORD...]: the commands that follow see that PMU. The file `opened` gets its log.
stand_in() {
	compile pmu.so gcc -O2 -shared -fPIC "$workloads/pmu.c" -ldl
	rm -rf sys opened
	if [[ " $*" = *' hybrid'* ]]; then
		{ taskset -c 0 true && taskset -c 1 true; } || skip "needs CPUs 0 and 1"
		taskset -pc 0,1 $BASHPID >/dev/null
		add_pmu cpu_core 4 cpus 0
		add_pmu cpu_atom 101 cpus 1
	else
		add_pmu cpu 4
	fi
	export XPROF_SYSFS=$PWD/sys STAND_IN_PMU="$* log=$PWD/opened" LD_PRELOAD=$PWD/pmu.so
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
}

# expect_known_answer FUNCTION: judges what tests/workloads/known.sh left, by the self-test's
# tolerances. The counts are taken less those of a run that only starts and ends.
expect_known_answer() {
	local steps least most share cause control low high
	read -r steps least most share <expected
	read -r cause control < <(jq -rs 'map(.rows[0].count) | "\(.[0] - .[2]) \(.[1] - .[2])"' cause control neither)
	read -r low high < <(jq -rn "\"\($share - 0.1) \($share + 0.1)\"")
	expect_between "$(jq -n "$cause / $steps")" "$least" "$most" "the count for each step"
	expect_between "$(jq -n "$cause / ($cause + $control)")" "$low" "$high" "the share of the count"
	expect_between "$(jq --arg cause "$1" '[.rows[] | select(.symbol | test("^(multiply|branch_|load_|touch_)"))] |
		(map(select(.symbol == $cause).weight) | add // 0) / (map(.weight) | add)' profile)" \
		"$low" "$high" "the share of the samples"
}
