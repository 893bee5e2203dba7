# shellcheck shell=bash disable=SC2034,SC2154 # for the tests, and from lib.sh
# What oprofile_reports.test and oprofile_reports_live.test share.

own=hash,mix,fill

# One page of code each, which is mapped before these functions run.
build_ledger() {
	cp "$workloads/ledger.c" .
	gcc -g -O0 -shared -fPIC -DLIBRARY ledger.c -o libfill.so
	# shellcheck disable=SC2016 # for the loader
	gcc -g -O0 ledger.c -o app -pthread -L. -lfill -Wl,-z,now,-rpath,'$ORIGIN' "$@"
}

line_of() {
	grep -nF -m 1 -- "$1" ledger.c | cut -d : -f 1
}

address_of() {
	nm "${2:-app}" | awk -v name="$1" '$3 == name { print substr($1, length($1) - 7) }'
}

# expect_text COMMAND... <TEXT: all that it prints after its CPU and its events.
expect_text() {
	run "$@" </dev/null
	expect_status 0
	diff - <(grep -Ev '^(CPU:|Counted) ' out) >&2 || fail "the output of: $*"
}

# refused REGEX COMMAND...
refused() {
	run "${@:2}"
	expect_status 1
	expect err "error: .*$1"
	[ ! -s out ] || fail "it also printed: $(cat out)"
}

# count_of SYMBOL OPREPORT ARGUMENT...: in the first column
count_of() {
	opreport -ln "${@:2}" 2>/dev/null | awk -v name="$1" '$NF == name { n += $1 } END { print n + 0 }'
}

xpath() {
	xmllint --xpath "$1" "${2:-out}"
}
