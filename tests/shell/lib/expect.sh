# shellcheck shell=bash disable=SC2034,SC2154 # the parts of lib.sh share variables
# Assertions.

# run COMMAND...: keeps its stdout in `out`, its stderr in `err`, and sets $status.
run() {
	status=0
	"$@" >out 2>err || status=$?
}

expect_status() {
	[ "$status" = "$1" ] || fail "exit status $status, not $1: $(cat err)"
}

# Not a pipe: with <(COMMAND) a command that fails would pass for one that prints no match.
expect_file() {
	[ -f "$1" ] || fail "$1 is not a regular file"
}

# expect FILE REGEX, expect_no FILE REGEX
expect() {
	expect_file "$1"
	grep -Eq -- "$2" "$1" || fail "no /$2/ in $1: $(head -c 3000 "$1")"
}

expect_no() {
	expect_file "$1"
	! grep -Eq -- "$2" "$1" || fail "/$2/ in $1: $(grep -E -- "$2" "$1" | head -c 3000)"
}

# expect_output REGEX COMMAND..., expect_no_output REGEX COMMAND...: which must succeed, too.
expect_output() {
	"${@:2}" >"$case_files/output"
	expect "$case_files/output" "$1"
}

expect_no_output() {
	"${@:2}" >"$case_files/output"
	expect_no "$case_files/output" "$1"
}

expect_equal() {
	[[ -n $1 && $1 = "$2" ]] || fail "'$1' is not '$2'"
}

# expect_between VALUE LOW HIGH WHAT
expect_between() {
	awk -v v="$1" -v l="$2" -v h="$3" 'BEGIN { exit !(v != "" && v >= l && v <= h) }' ||
		fail "$4 is $1, outside $2..$3"
}
