# shellcheck shell=bash disable=SC2154 # the parts of lib.sh share variables
# A stand-in for a PMU, whose words tests/workloads/pmu.c explains.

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
