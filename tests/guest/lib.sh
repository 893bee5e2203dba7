# shellcheck shell=bash
# What the tests in guests share. Booting under emulation is slow, so a machine boots once: it runs
# the commands of all its cases, and each case then judges the files that its commands left.
# shellcheck source=tests/shell/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../shell/lib.sh"

# Outside the tests' own cache, so that the guests are downloaded once.
guest_cache=${XDG_CACHE_HOME:-$HOME/.cache}
guest_cases=()
declare -A guest_commands

guest_run() {
	XDG_CACHE_HOME=$guest_cache "$top/tests/guest/guest-run" "$@"
}

need_guest() {
	grep -qx VERSION_CODENAME=bookworm /etc/os-release || skip "the guests need a Debian 12 host"
	need_x86_64
	need cpio "$@"
}

# stage BUILD_TREE: fills the directory `guest`, which is /data there.
stage() {
	mkdir -p guest/{bin,libexec/xprof}
	cp "$1/bin/xprof" guest/bin
	cp "$1"/libexec/xprof/{xprofd,xprof-{report,stat,list,control},libxprof-heap.so} guest/libexec/xprof
	[ ! -e "$1/tests/bpf/compare" ] || cp "$1/tests/bpf/compare" guest/bin
	cp "$1"/libexec/xprof/oprofile/{operf,ocount,ophelp,op-check-perfevents} guest/bin
}

# cross_build ARCH: stages xprof, and sets the array `cc` for workloads.
cross_build() {
	XDG_CACHE_HOME=$guest_cache "$top/tests/guest/cross-build" "$1" "$build_dir/$1" >compiler
	read -ra cc <compiler
	stage "$build_dir/$1"
	cc+=(-O2 -w -fomit-frame-pointer -fno-builtin -fuse-ld=lld -pthread)
	"${cc[@]}" -D_GNU_SOURCE "$workloads/events.c" -o guest/bin/e
	"${cc[@]}" -D_GNU_SOURCE "$workloads/heap.c" -o guest/bin/h
	# It also brings libpfm4 into the guest.
	"${cc[@]}" "$workloads/kernel_answers.c" -lpfm -o guest/bin/answers
}

# in_guest NAME: stdin is what the guest runs for test_NAME, under sh -e, with a directory and a home
# of its own. The guest takes the cases in the order of these calls.
in_guest() {
	# shellcheck disable=SC2053 # a glob
	[[ test_$1 = ${ONLY:-*} ]] || return 0
	guest_cases+=("$1")
	guest_commands[$1]=$(cat)
}

# The case of both guests that have BPF. Its argument is the number of milliseconds for each workload.
in_guest_with_bpf() {
	in_guest "$1" <<-END
		xprof doctor >doctor
		for mode in 'recursion 300' 'thread array 2000' 'alternate 100' 'thread alternate 0'; do
			xprof record -F 200 --append -- large \$mode $2
		done
		xprof record --wall -d waits -- large rally 30 1
		xprof export --symbol hot >folded
		xprof export -d waits >waits.folded
		compare plain large twins 100 $2 >plain
		compare changes large twins 30 $2 >changes
	END
}

expect_bpf_results() {
	local mode
	expect doctor '^ok +BPF'
	for mode in 'main;run;recursion;(descend;){301}hot' 'run;array;hot' 'main;run;alternate;(descend;){101}.*on_signal;hot' \
		'[^n];run;alternate;descend;.*on_signal;hot'; do
		expect_share "$mode" 15 35
	done
	expect_share '\[truncated\]' 0 2
	cp waits.folded folded
	expect_part '^large;_start;.*;rally;(descend;){31}play;' ';play;' 100 100
	for mode in plain changes; do
		expect $mode '^[1-9][0-9]+ 0 0 '
	done
}

# boot ARCH [--cpu NAME]: runs guest_cases, and unpacks their directories here.
boot() {
	local name
	for name in "${guest_cases[@]}"; do
		echo "${guest_commands[$name]}" >"guest/$name.sh"
	done
	cat >guest/script <<-'END'
		PATH=/data/bin:$PATH
		for name; do
			echo "running $name"
			mkdir -p /tmp/results/$name /tmp/homes/$name
			chmod 777 /tmp/results/$name
			cd /tmp/results/$name
			HOME=/tmp/homes/$name sh -e /data/$name.sh >../$name.log 2>&1
			echo $? >../$name.status
			rm -rf /var/lib/xprof /var/cache/xprof
		done
		cd /tmp/results
		if [ -b /dev/nvme0n1 ]; then tar -cf /dev/nvme0n1 . && sync; else echo RESULTS; tar -cz . | base64; fi
	END
	# The files come back on a disk if the guest has a driver for it, since the console is slow.
	truncate -s 256M disk
	GUEST_DISK=disk GUEST_TIMEOUT=900 guest_run "$@" guest -- sh script "${guest_cases[@]}" >console ||
		fail "$(tail -n 30 console)"
	! grep -q ^RESULTS console || sed '0,/^RESULTS/d' console | base64 -d | gzip -d >disk
	tar -xf disk --no-same-owner
	rm -r guest disk
}

# unpack_results DIR NAME: copies here the files of a case, from the directory of a boot.
unpack_results() {
	[ -e "$1/$2.status" ] || fail "the guest did not run; the first case says why"
	[ "$(<"$1/$2.status")" = 0 ] || fail "in the guest: $(tail -n 30 "$1/$2.log")"
	cp -a "$1/$2/." .
}

# take_results FUNCTION: the same, for the calling case. The first to ask calls the function, which boots.
take_results() {
	if [ ! -d "$scratch/$1" ]; then
		mkdir "$scratch/$1"
		(cd "$scratch/$1" && "$1")
	fi
	unpack_results "$scratch/$1" "${FUNCNAME[1]#test_}"
}
