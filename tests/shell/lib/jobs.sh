# shellcheck shell=bash disable=SC2034,SC2154 # the parts of lib.sh share variables
# What runs beside a case: daemons and servers, and the cgroups that they run in.

# await COMMAND...: until it succeeds, for 30 s at most. The tries grow rarer, as they cost CPU time.
await() {
	local pause pause_ms=4 end=$((SECONDS + 30))
	until "$@" >/dev/null 2>&1; do
		((SECONDS <= end)) || fail "timed out waiting for: $*"
		printf -v pause 0.%03d $pause_ms
		sleep "$pause"
		pause_ms=$((pause_ms < 80 ? pause_ms * 5 / 4 : 100))
	done
}

# Sets `cgroups` to a new cgroup, and `unit` to the name of a service in it.
make_cgroups() {
	local mount
	need_root
	mount=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { one = $2 } $3 == "cgroup2" { two = $2 }
		END { print one ? one : two }' /proc/self/mounts)
	unit=web$BASHPID.service
	{ [ -n "$mount" ] && mkdir -p "$mount/xprof-test-$BASHPID/$unit"; } || skip "cannot make a cgroup"
	cgroups=$mount/xprof-test-$BASHPID
}

# within CGROUP COMMAND...
within() {
	mkdir -p "$cgroups/$1"
	(become_within "$@")
}

# The same in place of this shell, so that $! of such a job is the command.
become_within() {
	echo $BASHPID >"$cgroups/$1/cgroup.procs" && exec "${@:2}"
}

# start_daemon [OPTION...]: in xprof_data, unless -d says otherwise. It ends with the test.
start_daemon() {
	need_ok 'whole system'
	[[ " $* " =~ \ (-d\ |--session-dir) ]] || set -- -d xprof_data "$@"
	xprof start -e cpu-clock --duration 5m "$@"
}

# start_own_daemon [OPTION...]: samples only what runs `within "$unit"`.
start_own_daemon() {
	[ -n "${cgroups:-}" ] || make_cgroups
	start_daemon -G "$cgroups/$unit" "$@"
}

# daemon KEY [DIR]: from its status.
daemon() {
	xprof status --format=json -d "${2:-xprof_data}" | jq -r ".$1"
}

stop_daemon() {
	xprof stop -d xprof_data
}

# has_status CONDITION [DIR]: in jq, on the daemon's status.
has_status() {
	xprof status --format=json -d "${2:-xprof_data}" | jq -e "$1"
}

# Waits until a daemon of the whole system has stored all that has happened.
await_flush() {
	local now
	now=$(date +%s.%N)
	await has_samples 1 --idle --since "@$now" "$@"
}

# mount_small_disk SIZE: on the directory `disk`, until the case ends.
mount_small_disk() {
	need_root
	mkdir disk
	mount -t tmpfs -o "size=$1,mode=700" none disk || skip "cannot mount a small disk"
	mounted=$PWD/disk
}

fill_disk() {
	cat /dev/zero >>"$mounted/filler" 2>/dev/null || true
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

# A job may be a subshell or a recorder, with descendants of its own.
kill_tree() {
	local child
	kill -STOP "$1" 2>/dev/null || return 0
	for child in $(pgrep -P "$1"); do
		kill_tree "$child"
	done
	kill -KILL "$1" 2>/dev/null || true
}

remove_cgroups() {
	cat "$cgroups"/*/cgroup.procs | xargs -r kill -KILL
	find "$cgroups" -depth -type d -delete
}

end_jobs() {
	local job file
	# A hang-up sends SIGCONT too, and a leak check that meets it at the exit spins for good.
	[ ! -S tmux ] || kill_tree "$(tmux -S tmux display -p '#{pid}' 2>/dev/null || true)"
	for file in {.,disk}/*/.status; do
		[ ! -e "$file" ] || xprof stop -d "${file%/*}" 2>/dev/null || true
	done
	for job in $(jobs -p); do
		kill_tree "$job"
	done
	[ -z "${mounted:-}" ] || umount -l "$mounted"
	[ -z "${cgroups:-}" ] || await remove_cgroups
}
