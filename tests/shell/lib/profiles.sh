# shellcheck shell=bash disable=SC2034,SC2154 # the parts of lib.sh share variables
# Recording, and reading what was recorded.

# The clock, so that a test means the same with and without a PMU.
record() {
	xprof record -e cpu-clock "$@"
}

# As many samples as `record` takes, in a third of the time: the workloads' clocks run three times as
# fast, and so does the sampling. Smaller copies of the stack let a ring last as long.
record_fast() {
	[[ " $* " =~ \ --(flat|unwind|stack-size)[\ =] ]] || set -- --stack-size 16K "$@"
	[[ " $* " = *' -F '* ]] || set -- -F 3000 "$@"
	WORKLOAD_SPEED=3 record "$@"
}

# A hypervisor may take the CPU for a tenth of a second. That counts as the target's time and can have
# no sample, so the workloads that start from now on note it.
note_stalls() {
	export WORKLOAD_STALLS=$PWD/stalls
	: >stalls
}

# expect_unsampled_at_most SHARE: of the time that is left without those stalls.
expect_unsampled_at_most() {
	local stalled
	stalled=$(awk '{ us += $1 } END { print us * 1000 }' "$WORKLOAD_STALLS")
	[ "$stalled" = 0 ] || note "the workloads stood still for $stalled ns"
	expect_between "$(json "([$stalled / .events[0].weight, .totals.unsampled_share] | min) as \$part |
		(.totals.unsampled_share - \$part) / (1 - \$part)")" 0 "$1" "the unsampled share"
}

# made SCENE [TRAIT...]: writes perf.data, as tests/workloads/perf_data.py describes.
made() {
	need_python
	"$python" -S "$workloads/perf_data.py" "$@" >perf.data
}

# json FILTER [REPORT OPTION...]
json() {
	xprof report --format=json "${@:2}" | jq -r "$1"
}

# sampled FILTER [REPORT OPTION...]: on the list of the rows that have samples. After a hypervisor's
# stall there is also a row for [unsampled], which has no task or CPU, and may be the largest.
sampled() {
	json "[.rows[] | select(.samples > 0)] | $1" "${@:2}"
}

# counts STAT_OPTION...: keeps the JSON of `xprof stat` in the file `counts`.
counts() {
	xprof stat --format=json -o counts "$@"
}

# count EVENT [KEY [CONDITION]]: from that file, summed over the rows.
count() {
	jq --arg e "$1" "[.rows[] | select(.event == \$e and ${3:-true}) | .${2:-count}] | add" counts
}

# Keeps the stacks of the session's samples in the file `folded`, which the functions below read.
# shellcheck disable=SC2120 # the tests pass options
fold() {
	xprof export --format=folded "$@" | sed -E '/^\[(lost|unsampled)\];/d' >folded
}

# samples REGEX [EXCEPT [AMONG]]: the samples whose stack, with a ";" after its leaf, matches all but EXCEPT.
samples() {
	local counts count sum=0 mark=$'\1'
	counts=$(LC_ALL=C sed -nE -e 's/ ([0-9]+)$/; \1/' -e "\\$mark${2:-^\$}${mark}d" \
		-e "\\$mark${3:-.}$mark!d" -e "\\$mark$1${mark}s/.* //p" folded)
	for count in $counts; do
		sum=$((sum + count))
	done
	echo $sum
}

# As `fold`. Only the stacks that show neither a gap nor a cut are counted complete.
fold_gaps() {
	fold
	expect_equal "$(json .totals.complete_stacks)" "$(samples . '\[(skipped|truncated|unsampled|lost)\];')"
}

# expect_part REGEX WHOLE LOW HIGH: in percent of the samples that match WHOLE. Neither counts the
# start and the end of a process, which take several times longer on some machines. A loader without
# symbols is known by being the outermost frame.
expect_part() {
	local all part ends=';(_dl_start|do_execveat_common[^;]*|do_exit_\[k\]);'
	ends+='|^[^;]*;(\[truncated\];)?[^;]*ld-linux[^;]*;'
	all=$(samples "$2" "$ends")
	part=$(samples "$1" "$ends" "$2")
	((all >= 50)) || fail "only $all samples match /$2/ in $(head -c 2000 folded)"
	((100 * part >= $3 * all && 100 * part <= $4 * all)) ||
		fail "/$1/ has $part of $all samples, outside $3..$4%, in $(sed -E 's/^(.*) ([0-9]+)$/\2 \1/' folded |
			sort -rn | sed -n 1,12p | cut -c -400)"
}

# expect_share REGEX LOW HIGH: the same, of all stacks.
expect_share() {
	expect_part "$1" . "$2" "$3"
}

# The workloads burn measured CPU time and the clock ticks evenly, so the split is off by a few
# samples at most; 8 points leave room for time that the hypervisor takes away. The rest of the
# samples are in reading the clock, whose cost is the machine's.
expect_split() {
	local both=";(${1:-heavy}|${2:-light});"
	expect_share "$both" 80 100
	expect_part ";${1:-heavy};" "$both" 67 83
	expect_part ";${2:-light};" "$both" 17 33
}

# has_samples COUNT [REPORT OPTION...]: cases poll with it, and jq takes longer than the report.
has_samples() {
	[[ $(xprof report --format=json "${@:2}") =~ \"totals\":\{\"samples\":([0-9]+) ]] && ((BASH_REMATCH[1] >= $1))
}
