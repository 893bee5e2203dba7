# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets them
# The part of bench/run that measures what sampling a target's brief tasks costs the rest of its cgroup.

# interruption KIB RECORDER_AND_TARGET...: of a neighbour on another CPU, in percent at 999 Hz.
interruption() {
	local gap
	taskset -c 0 "${@:2}" &
	sleep 0.5
	gap=$(taskset -c 1 ./detour 4000 "$1" 2>/dev/null) || gap=
	wait $!
	awk -v us="$gap" 'BEGIN { print us == "" ? "none" : sprintf("%.2f", us * 999 / 1e4) }'
}

measure_neighbours() {
	local mount name=xprof-bench-$$ round kib brief=(./workload brief-processes 4000)
	mount=$(findmnt -nt cgroup2 -o TARGET | sed -n 1p)
	mkdir "$mount/$name"
	(
		echo $BASHPID >"$mount/$name/cgroup.procs"
		for kib in 4 32; do
			for round in 1 2 3 4 5; do
				recorder_for xprof 4000 default
				printf '%d KiB, round %d: long task %s, brief tasks %s,' $kib $round \
					"$(interruption $kib "${recorder[@]}" ./workload spin 2000)" \
					"$(interruption $kib "${recorder[@]}" "${brief[@]}")"
				recorder_for perf 4000 largest
				unset 'recorder[-1]'
				echo " perf on the cgroup $(interruption $kib "${recorder[@]}" -a -G "$name" -- "${brief[@]}")"
			done
		done
	) || true
	rmdir "$mount/$name"
}
