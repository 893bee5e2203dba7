# shellcheck shell=bash disable=SC2034,SC2154 # the parts of lib.sh share variables
# Recording, and reading what was recorded.

# The clock, so that a test means the same with and without a PMU.
record() {
	xprof record -e cpu-clock "$@"
}

# As many samples as `record` takes, in a third of the time: the workloads' clocks run three times as
# fast, and so does the sampling. The smaller copies let a ring last as long.
record_fast() {
	WORKLOAD_SPEED=3 record -F 3000 --stack-size 16K "$@"
}

# forge BINARY [COUNT]: a session with a sample on each of that many instructions, which it lists in
# the file `addresses`.
forge() {
	objdump -d --no-show-raw-insn -j .text "$1" | awk -F : -v wanted="${2:-2000}" '
		/^ *[0-9a-f]+:\t/ && !/\t(data16 |cs )*(nop|int3|xchg +%ax,%ax)/ { sub(/^ */, "", $1); all[n++] = $1 }
		END { for (at = 0; at < n; at += n > wanted ? n / wanted : 1) print "0x" all[int(at)] }' |
		sed -n "1,${2:-2000}p" >addresses
	"$build_dir/tests/forge" xprof_data "$1" <addresses
}

# json FILTER [REPORT OPTION...]
json() {
	xprof report --format=json "${@:2}" | jq -r "$1"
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
fold() {
	xprof export --format=folded "$@" | sed -E '/^\[(lost|unsampled)\];/d' >folded
}

# samples REGEX [EXCEPT]: the samples whose stack, with a ";" after its leaf, matches only the first.
samples() {
	sed -E 's/ ([0-9]+)$/; \1/' folded | { grep -E -- "$1" | grep -Ev -- "${2:-^$}" || true; } |
		awk '{ n += $NF } END { print n + 0 }'
}

# expect_part REGEX WHOLE LOW HIGH: in percent of the samples that match WHOLE. Neither counts the
# start and the end of a process, which take several times longer on some machines.
expect_part() {
	local ends=';(_dl_start|do_execveat_common[^;]*|do_exit_\[k\]);' all
	all=$(samples "$2" "$ends")
	[ "$all" -ge 50 ] || fail "only $all samples match /$2/ in $(head -c 2000 folded)"
	expect_between "$(awk -v n="$(samples "$1" "$ends")" -v all="$all" 'BEGIN { print 100 * n / all }')" \
		"$3" "$4" "the share of /$1/ in $(sed -E 's/^(.*) ([0-9]+)$/\2 \1/' folded | sort -rn |
			sed -n 1,5p | cut -c -400)"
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

has_samples() {
	[ "$(json .totals.samples "${@:2}")" -ge "$1" ]
}
