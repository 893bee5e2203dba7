# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets them
# The parts of bench/run that measure the daemon, and reports on a long session.

daemon() {
	"$xprof" status -d system --format=json | jq "$1"
}

# Of all threads, also those that have ended, in ms. The number is that of clock_getcpuclockid().
cpu_of() {
	python3 -c "import time; print(time.clock_gettime(~$1 << 3 | 2) * 1000)"
}

# In MiB, without the rings: the kernel counts some of their pages as resident, and others not.
peak_of() {
	awk '/^VmHWM/ { kib += $2 } /^[0-9a-f]+-/ { ring = / anon_inode:/ } ring && /^Rss:/ { kib -= $2 }
		END { print kib / 1024 }' "/proc/$1/status" "/proc/$1/smaps"
}

# In MiB.
perf_rings_of() {
	awk '/^[0-9a-f]+-/ { ring = / anon_inode:/ } ring && /^Size:/ { kib += $2 }
		END { print kib / 1024 }' "/proc/$1/smaps"
}

# Each line of input is NAME|OURS|THEIRS, where the figures are expressions.
side_by_side() {
	local name ours theirs
	printf '%-30s %9s %9s %8s\n' '' xprof perf ratio
	while IFS='|' read -r name ours theirs; do
		awk -v name="$name" "BEGIN { a = $ours; b = $theirs; printf \"%-30s %9.2f %9.2f %8.3g\\n\", name, a, b, a / b }"
	done
}

# build_for SECONDS: configures and builds xprof again and again, on two CPUs.
build_for() {
	local lane source lanes=()
	source=$(source_dir)
	for lane in 1 2; do
		# shellcheck disable=SC2016 # for the child
		timeout "$1" bash -c 'while :; do rm -rf "$1"; mkdir "$1"
			(cd "$1" && "$0/configure" CFLAGS=-O0 && make) >/dev/null 2>&1; done' "$source" "lane$lane" &
		lanes+=($!)
	done
	wait "${lanes[@]}" || true
}

# A whole build, so that the daemon has made its one copy of each tool. clang's alone take 170 MB.
warm_up() {
	local source
	source=$(source_dir)
	mkdir lane0
	(cd lane0 && "$source/configure" CFLAGS=-O0 && make -j2) >/dev/null 2>&1
}

# Both sample the one build at once, so that they have the same work.
measure_daemon() {
	local seconds=$1 ours theirs before forks rings cpus
	cpus=$(getconf _NPROCESSORS_ONLN)
	"$xprof" start -q -d system -e cpu-clock
	ours=$(daemon .pid)
	perf record -q --no-bpf-event -B -N -a -o perf.data -e cpu-clock -F 99 --call-graph dwarf &
	theirs=$!
	warm_up
	before=("$(cpu_of "$ours")" "$(cpu_of $theirs)" "$(awk '/^processes/ { print $2 }' /proc/stat)")
	build_for "$seconds"
	forks=$(($(awk '/^processes/ { print $2 }' /proc/stat) - before[2]))
	rings=("$(daemon '.ring_bytes / 1048576')" "$(perf_rings_of $theirs)")
	{
		echo "daemon CPU, % of one core|($(cpu_of "$ours") - ${before[0]}) / $seconds / 10|($(cpu_of $theirs) - ${before[1]}) / $seconds / 10"
		echo "peak memory with rings, MiB|$(peak_of "$ours") + ${rings[0]}|$(peak_of $theirs) + ${rings[1]}"
		echo "rings for each CPU, MiB|${rings[0]} / $cpus|${rings[1]} / $cpus"
		kill -INT $theirs
		wait $theirs || true
		"$xprof" stop -d system 2>/dev/null
		"$xprof" report -d system --idle --format=json --by event >totals
		echo "bytes a sample|$(cat system/current/*/* | wc -c) / $(jq .totals.samples totals)|$(wc -c <perf.data) / $(
			perf script -i perf.data -G -F tid 2>/dev/null | wc -l)"
	} >sums
	side_by_side <sums
	jq -r '.totals | "\(.complete_stacks) of \(.samples) stacks complete, \(.lost) lost"' totals
	echo "$((forks / seconds)) new processes a second"
}

# 10,000 processes a minute, until a segment has ended.
measure_soak() {
	local pid minute _
	"$xprof" start -q -d system -e cpu-clock
	pid=$(daemon .pid)
	SECONDS=0
	for minute in $(seq 11); do
		for _ in $(seq 100); do
			seq 100 | xargs -n 1 true
			sleep 0.4
		done
		sleep $((minute * 60 > SECONDS ? minute * 60 - SECONDS : 0))
		echo "after $SECONDS s and $((minute * 10000)) processes: $(daemon '.resident_bytes / 1024') KiB," \
			"$(find "/proc/$pid/fd" -mindepth 1 | wc -l) descriptors"
	done
	"$xprof" stop -d system
}

measure_day() {
	local window
	# Such a machine fills a segment in two minutes.
	generate long 64 86400 120 1
	for window in '00:10 00:15' '00:10 00:40' '00:10 02:10' '00:35 02:35' '00:00 23:59:59'; do
		TZ=UTC ./measure outer "$xprof" report -d long --since "2026-01-05 ${window% *}" \
			--until "${window#* }" >text
		awk -v what="${window/ / to }, $(grep -o '^[0-9,]* samples' text)" \
			'{ printf "%-40s %6.2f s %6.0f MiB\n", what, $1, $3 / 1024 }' outer
	done
}
