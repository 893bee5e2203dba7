# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets them
# The part of bench/run that measures Python, Java and JavaScript. Each has a program in runtimes/.
# With `gaps` that reads the clock for 2 s under 30 frames, as detour.c does, and prints each gap in
# ns. With `work` it runs its own language's tools for good.

# slowdown_of RECORDER_AND_PROGRAM...: in percent. The middle sample's gap is the 999th longest.
slowdown_of() {
	# py-spy may fail as it waits for a program that has ended.
	{ "$@" gaps 2>/dev/null || true; } | grep -Ex '[0-9]+' | sort -rn |
		awk 'NR == 999 { printf "%.2f", $1 * 999 / 1e7 }'
}

# compare NAME PEER PROGRAM...: `recorder` and `rival` take turns.
compare() {
	local _ ours theirs
	for _ in 1 2 3 4 5; do
		ours=$(slowdown_of "${recorder[@]}" "${@:3}")
		theirs=$(slowdown_of "${rival[@]}" "${@:3}")
		awk -v a="$ours" -v b="$theirs" 'BEGIN { print a, b, a / b }'
	done | sort -gk 3 | awk -v name="$1" -v peer="$2" '{ ratio[NR] = $3 } NR == 3 { a = $1; b = $2 }
		END { printf "%-28s %7.2f %7.2f %-7s %6.3g  %.3g to %.3g\n", name, a, b, peer, ratio[3], ratio[1], ratio[5] }'
}

# watch_busy SECONDS: the daemon and perf sample one busy process of each together.
watch_busy() {
	local busy=() ours theirs before period
	"${python[@]}" work &
	busy+=($!)
	"${java[@]}" work "$top/bench/runtimes/Load.java" &
	busy+=($!)
	"${node[@]}" work &
	busy+=($!)
	"$xprof" start -q -d system
	ours=$(daemon .pid)
	perf record -q --no-bpf-event -B -N -a -o perf.data -e cpu-clock -F 99 --call-graph dwarf &
	theirs=$!
	# At first the runtimes compile, and all code is new to the daemon.
	for period in 1 2 3; do
		before=("$(cpu_of "$ours")" "$(cpu_of $theirs)")
		sleep "$1"
		echo "CPU in minute $period, % of a core|($(cpu_of "$ours") - ${before[0]}) / $1 / 10|($(cpu_of $theirs) - ${before[1]}) / $1 / 10"
	done >sums
	echo "peak memory with rings, MiB|$(peak_of "$ours") + $(daemon '.ring_bytes / 1048576')|$(peak_of $theirs) + $(perf_rings_of $theirs)" >>sums
	side_by_side <sums
	kill -INT $theirs
	"$xprof" stop -d system 2>/dev/null
	kill "${busy[@]}"
	wait || true
	"$xprof" report -d system --frames=runtime --by image --threshold=1
}

measure_runtimes() {
	local python=(/usr/bin/python3 "$top/bench/runtimes/load.py") java=(java -cp . Load)
	local node=(node "$top/bench/runtimes/load.mjs") spy=${PY_SPY:-py-spy} rival
	command -v "$spy" >/dev/null || { say "this needs py-spy in the PATH, or in PY_SPY" && exit 1; }
	javac -d . "$top/bench/runtimes/Load.java"
	printf '%-28s %7s %7s %-7s %6s  %s\n' 'slowdown at 999 Hz, %' xprof peer '' ratio 'range of the ratio'
	rival=("$spy" record -r 999 -f raw -o spy.txt --)
	recorder_for xprof 999 default
	compare Python py-spy "${python[@]}"
	recorder=("${recorder[@]:0:2}" --no-bpf --runtimes=pause "${recorder[@]:2}")
	compare "Python, --runtimes=pause" py-spy "${python[@]}"
	recorder_for perf 999 default
	rival=("${recorder[@]}")
	recorder_for xprof 999 default
	compare Python perf "${python[@]}"
	compare Java perf "${java[@]}"
	compare JavaScript perf "${node[@]}"
	recorder_for xprof 999 none
	compare "Python, --flat: no reading" perf "${python[@]}"
	watch_busy "$1"
}
