# shellcheck shell=bash
# For the tests of OProfile's commands that take events.

# refused REGEX COMMAND...
refused() {
	run timeout 20 "${@:2}"
	expect_status 1
	expect err "^$2: error: .*$1"
}

# Each event and mask of `ophelp -X`, and each default, as Eclipse would send it.
eclipse_specs() {
	ophelp -X "$@" | awk '
		function get(key) {
			match($0, " " key "=\"[^\"]*")
			return substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3)
		}
		/<event / { start = get("event_name") ":" get("min_count") ":"; if (/\/>$/) print start "0:1:1" }
		/<unit_masks / { print start get("default") ":1:1" }
		/<unit_mask / { print start get("mask") ":1:1" }'
}
