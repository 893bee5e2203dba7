# shellcheck shell=bash
# What the shell tests share. A test file defines test_* functions, its cases. Each runs under
# set -e in a directory and a cache of its own, and the results come out as TAP. The file ends with
#
#   run_tests       if it is exact: no load on the machine can change a result. Its cases run one
#                   after another, beside those of other exact files.
#   run_live_tests  if it needs the kernel's sampling. No other file of the build tree runs
#                   meanwhile. Its cases run several at once, but for those that begin with `alone`.
#
#   XPROF_BUILD  the build tree (default: build)
#   ONLY         run only the tests whose names match this glob

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=$(cd "${XPROF_BUILD:-$top/build}" && pwd)
workloads=$top/tests/workloads
export LC_ALL=C.UTF-8
# Each test has a home of its own, and rustup would look there.
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
unset SUDO_UID DEBUGINFOD_URLS XPROF_USER XPROF_PASSWORD XDG_STATE_HOME STATE_DIRECTORY
export no_proxy=127.0.0.1

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

skip() {
	echo "$*" >"$case_files/skip-reason"
	exit 77
}

# A figure to show even if the test passes.
note() {
	echo "# $*" >>"$case_files/notes"
}

# As the first line of a live case: what it asserts holds only on a quiet machine.
alone() {
	:
}

need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

need_x86_64() {
	[ "$(uname -m)" = x86_64 ] || skip "needs an x86-64 machine"
}

need_disk() {
	[ "$(stat -fc %T .)" != tmpfs ] || skip "major faults need /var/tmp on a disk"
}

need_schemas() {
	[ -n "${XPROF_TEST_SCHEMAS:-}" ] || skip "XPROF_TEST_SCHEMAS names no folder with OProfile's schemas"
}

# need_ok SUBJECT: skips unless that line of `xprof doctor` is ok.
need_ok() {
	local line
	line=$(xprof doctor | grep -F " $1  ") || fail "doctor has no line on $1"
	[[ $line = ok* ]] || skip "$(tr -s ' ' <<<"$line")"
}

# Sets the array `user` to a prefix that runs a command without privilege.
need_ordinary_user() {
	user=(env)
	if [ "$(id -u)" = 0 ]; then
		need setpriv
		chmod 777 .
		user=(setpriv --reuid=65534 --regid=65534 --clear-groups env "HOME=$PWD"
			"XDG_CACHE_HOME=$PWD/user-cache")
	fi
	"${user[@]}" xprof doctor >doctor.out || skip "an ordinary user may not profile here"
	grep -q '^LIMITED *kernel mode' doctor.out || skip "ordinary users may sample the kernel here"
}

# build [OUTPUT [FLAG...]]: compiles the workload, without frame pointers.
build() {
	local out=${1:-w}
	shift || true
	if [ $# = 0 ] && [ -e "$scratch/plain" ]; then
		cp "$scratch/plain" "$out"
		return
	fi
	echo 'int main(void) { return 0; }' | gcc -x c - "$@" -o "$out" 2>/dev/null ||
		skip "gcc cannot build with $*"
	gcc -O2 -fomit-frame-pointer -w "$@" "$workloads/workload.c" -o "$out" -pthread -ldl 2>/dev/null
	[ $# != 0 ] || { cp "$out" "$case_files/plain" && mv "$case_files/plain" "$scratch"; }
}

# build_events [OUTPUT [FLAG...]]: compiles the workload whose events are known.
build_events() {
	gcc -O2 -D_GNU_SOURCE "${@:2}" "$workloads/events.c" -o "${1:-e}" -pthread
}

# Prints a CPU that this process may run on.
allowed_cpu() {
	taskset -pc $$ | grep -Eo '[0-9]+$'
}

# A sysfs tree whose two core PMUs, on the first two CPUs, are really the software PMU.
make_hybrid_sysfs() {
	local cpu=0 pmu dir
	{ taskset -c 0 true && taskset -c 1 true; } || skip "needs CPUs 0 and 1"
	for pmu in cpu_core cpu_atom; do
		dir=sys/bus/event_source/devices/$pmu
		mkdir -p $dir/{events,format}
		echo 1 >$dir/type
		echo $((cpu++)) >$dir/cpus
		echo config:0-7 >$dir/format/event
		echo event=0x2 >$dir/events/touches
	done
	export XPROF_SYSFS=$PWD/sys
}

# The clock, so that a test means the same with and without a PMU.
record() {
	xprof record -e cpu-clock "$@"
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

# run COMMAND...: keeps its stdout in `out`, its stderr in `err`, and sets $status.
run() {
	status=0
	"$@" >out 2>err || status=$?
}

expect_status() {
	[ "$status" = "$1" ] || fail "exit status $status, not $1: $(cat err)"
}

# expect FILE REGEX, expect_no FILE REGEX
expect() {
	grep -Eq -- "$2" "$1" || fail "no /$2/ in $1: $(head -c 3000 "$1")"
}

expect_no() {
	[ -e "$1" ] || fail "there is no file $1"
	! grep -Eq -- "$2" "$1" || fail "/$2/ in $1: $(grep -E -- "$2" "$1" | head -c 3000)"
}

expect_equal() {
	[[ -n $1 && $1 = "$2" ]] || fail "'$1' is not '$2'"
}

# expect_between VALUE LOW HIGH WHAT
expect_between() {
	awk -v v="$1" -v l="$2" -v h="$3" 'BEGIN { exit !(v != "" && v >= l && v <= h) }' ||
		fail "$4 is $1, outside $2..$3"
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

# await COMMAND...: until it succeeds, for 30 s at most.
await() {
	local _
	for _ in $(seq 600); do
		! "$@" >/dev/null 2>&1 || return 0
		sleep 0.05
	done
	fail "timed out waiting for: $*"
}

has_samples() {
	[ "$(json .totals.samples "${@:2}")" -ge "$1" ]
}

# Sets `cgroups` to a new cgroup, with a service and a container in it.
make_cgroups() {
	local mount
	need_root
	mount=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { one = $2 } $3 == "cgroup2" { two = $2 }
		END { print one ? one : two }' /proc/self/mounts)
	cgroups=$mount/xprof-test-$BASHPID
	unit=web$BASHPID.service
	{ [ -n "$mount" ] && mkdir -p "$cgroups/$unit"; } || skip "cannot make a cgroup"
	trap 'end_jobs; sleep 0.2; rmdir "$cgroups"/*/ "$cgroups"' EXIT
}

# within CGROUP COMMAND...
within() {
	mkdir -p "$cgroups/$1"
	(echo $BASHPID >"$cgroups/$1/cgroup.procs" && exec "${@:2}")
}

# start_daemon [OPTION...]: in xprof_data, unless -d says otherwise. It ends with the test.
start_daemon() {
	need_ok 'whole system'
	[[ " $* " =~ \ (-d\ |--session-dir) ]] || set -- -d xprof_data "$@"
	xprof start -e cpu-clock --duration 5m "$@"
}

# daemon KEY [DIR]: from its status.
daemon() {
	xprof status --format=json -d "${2:-xprof_data}" | jq -r ".$1"
}

stop_daemon() {
	xprof stop -d xprof_data
}

# Waits until the daemon has stored all that has happened.
await_flush() {
	local now
	now=$(date +%s.%N)
	await has_samples 1 --idle --since "@$now" "$@"
}

# start_stand_in DIR [OPTION...]: see tests/servers/stand_in.py.
start_stand_in() {
	need python3
	mkdir "$1"
	python3 "$top/tests/servers/stand_in.py" "$@" 2>"$1/log" &
	await test -s "$1/url"
}

# killed_push DIR ARGUMENT...: runs a push that the stand-in of that directory is to kill.
killed_push() {
	run sh -c 'echo $$ >"$0/victim"; exec xprof push "$@"' "$@"
	expect_status 137
}

# in_terminal COLUMNS COMMAND: starts it in a terminal; `screen` then shows that.
in_terminal() {
	need tmux
	tmux -S "$PWD/tmux" -f /dev/null new-session -d -x "$1" -y 50 "$2; echo status \$?; sleep 60"
}

screen_has() {
	tmux -S "$PWD/tmux" capture-pane -p >screen && grep -Eq "$1" screen
}

# A job may be a subshell or a recorder, with a child of its own.
end_jobs() {
	local job file
	[ ! -S tmux ] || tmux -S tmux kill-server || true
	for file in */.status; do
		xprof stop -d "${file%/*}" 2>/dev/null || true
	done
	for job in $(jobs -p); do
		pkill -KILL -P "$job" || true
		kill -KILL "$job" 2>/dev/null || true
	done
}

run_case() {
	set -Eeuo pipefail
	trap 'echo "FAILED: line $LINENO: $BASH_COMMAND" >&2' ERR
	trap end_jobs EXIT
	cd "$scratch/$1"
	export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
	export ASAN_OPTIONS=log_path=$case_files/sanitizer UBSAN_OPTIONS=log_path=$case_files/sanitizer
	[ -z "$cannot_profile" ] || skip "$cannot_profile"
	"$1"
}

# judge_case NAME: runs it, and writes its lines of TAP in one piece.
judge_case() {
	local case_files=$scratch/$1.files result
	mkdir "$scratch/$1"
	mkdir -m 777 "$case_files"
	(run_case "$1") </dev/null >"$case_files/log" 2>&1
	result=$?
	if compgen -G "$case_files/sanitizer.*" >/dev/null; then
		cat "$case_files"/sanitizer.* >>"$case_files/log"
		result=1
	fi
	set -- "${1#test_}"
	{
		case $result in
		0) echo "ok - ${1//_/ }" ;;
		77) echo "ok - ${1//_/ } # SKIP $(<"$case_files/skip-reason")" ;;
		*)
			echo "not ok - ${1//_/ }"
			sed 's/^/# /' "$case_files/log"
			;;
		esac
		[ ! -e "$case_files/notes" ] || cat "$case_files/notes"
	} >"$case_files/tap"
	flock "$scratch" cat "$case_files/tap"
}

# Puts the programs on a disk, where an ordinary user can reach them.
make_scratch() {
	scratch=$(mktemp -d /var/tmp/xprof-test.XXXXXX)
	trap 'chmod -R u+rwX "$scratch"; rm -rf "$scratch"' EXIT
	mkdir -p "$scratch"/prefix/{bin,libexec/xprof}
	cp "$build_dir/bin/xprof" "$scratch/prefix/bin"
	cp "$build_dir"/libexec/xprof/xprof* "$scratch/prefix/libexec/xprof"
	cp -r "$build_dir/libexec/xprof/oprofile" "$scratch/prefix/libexec/xprof"
	chmod -R a+rX "$scratch"
	export PATH=$scratch/prefix/bin:$scratch/prefix/libexec/xprof/oprofile:$PATH
}

# run_cases LOCK_MODE AT_ONCE
run_cases() {
	local name lock together=() apart=() running=0 cannot_profile
	exec {lock}<"$build_dir/tests"
	flock "$1" "$lock"
	make_scratch
	cannot_profile=$(XDG_CACHE_HOME=$scratch xprof doctor | sed -n 's/^LIMITED *own programs *//p')
	for name in $(compgen -A function test_); do
		# shellcheck disable=SC2053 # a glob
		[[ $name = ${ONLY:-*} ]] || continue
		if [[ $2 = 1 || $(declare -f "$name") = *$'\n    alone;'* ]]; then
			apart+=("$name")
		else
			together+=("$name")
		fi
	done
	echo "1..$((${#together[@]} + ${#apart[@]}))"
	for name in "${together[@]}"; do
		((running++ < $2)) || wait -n
		(
			# Bash has a job ignore these, and the programs of a case would inherit that.
			trap - INT QUIT
			judge_case "$name"
		) {lock}<&- &
	done
	wait
	for name in "${apart[@]}"; do
		(judge_case "$name") {lock}<&-
	done
}

run_tests() {
	run_cases --shared 1
}

# run_live_tests [AT_ONCE]
run_live_tests() {
	run_cases --exclusive "${1:-3}"
}
