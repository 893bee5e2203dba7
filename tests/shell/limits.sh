# shellcheck shell=bash
# What limits.test and limits_live.test share.

# capped ARGUMENT...: runs xprof within 512 MiB, and a time that only a hang or a quadratic loop takes.
capped() {
	if grep -q __asan_init "$(command -v xprof)"; then
		# ASan reserves terabytes of addresses, and has a limit of its own.
		ASAN_OPTIONS=$ASAN_OPTIONS:hard_rss_limit_mb=1024:max_allocation_size_mb=512 \
			run timeout -s KILL 120 xprof "$@"
	else
		run timeout -s KILL 120 bash -c 'ulimit -v 524288 && MALLOC_ARENA_MAX=1 exec xprof "$@"' - "$@"
	fi
}

accepted() {
	capped "$@"
	expect_status 0
}

# refused STATUS REGEX ARGUMENT...
refused() {
	capped "${@:3}"
	expect_status "$1"
	expect err "$2"
}

# repeated COUNT TEXT: an @ in the text becomes its number.
repeated() {
	seq "$1" | sed "s|.*|$(tr @ '&' <<<"$2")|" | tr -d '\n'
}
