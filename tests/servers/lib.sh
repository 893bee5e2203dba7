# shellcheck shell=bash disable=SC2154 # the other libraries set them
# What the tests of xprof push share. $url is the server that a case has started last.
# shellcheck source=tests/servers/clickhouse.sh
. "$top/tests/servers/clickhouse.sh"

# compose_machine DIR SECONDS SEGMENT_SECONDS NUMBER: the daemon of hostNUMBER, whose one CPU is busy
# and sampled at 99 Hz. All hosts run the same code, and each segment has processes of its own.
compose_machine() {
	awk -v seconds="$2" -v segment="$3" -v host="$4" 'BEGIN {
		print "run target=system host=host" host
		print "event cpu-clock frequency=99"
		for (second = 0; second < seconds; second++) {
			if (second && second % segment == 0)
				print "segment"
			for (i = 0; i < 3; i++)
				printf "33 at=%d.%ds command=command%d pid=%d main;caller%d;function%d\n", second % segment,
					2 + 3 * i, i, 100 + 3 * int(second / segment) + i, second % 7, (second * host + i) % 41
			printf "flush at=%ds\n", second % segment + 1
		}
	}' | compose -d "$1"
}

# start_servers DIR...: ClickHouse servers; $url is the first one's.
start_servers() {
	local dir
	need clickhouse-server curl python3
	configure_clickhouse "$@"
	for dir; do
		start_clickhouse "$dir"
	done
	url=$(cat "$1/url")
}

fleet() {
	json "$1" --clickhouse "$url" "${@:2}"
}

# sum_of KEYS REPORT...: the rows of these reports in JSON, added up by those keys.
sum_of() {
	jq -sS "[.[].rows[]] | group_by($1) | map({key: (.[0] | $1), samples: (map(.samples) | add),
		weight: (map(.weight) | add), total: (map(.total_weight) | add)})" "${@:2}"
}

# expect_sum SESSIONS KEYS [OPTION...]: the fleet's report equals the sum of these sessions',
# but for $rounding in a weight.
expect_sum() {
	local session
	for session in $1; do
		xprof report -d "$session" --format json "${@:3}"
	done >local.json
	xprof report --clickhouse "$url" --format json "${@:3}" >fleet.json
	expect_between "$(jq '.rows | length' fleet.json)" 1 1e9 "the rows"
	sum_of "$2" local.json >local.sums
	sum_of "$2" fleet.json >fleet.sums
	cmp -s local.sums fleet.sums ||
		jq -es --argjson most "${rounding:-0}" 'transpose | all(.[0].key == .[1].key and .[0].samples == .[1].samples and
			([.[0].weight - .[1].weight, .[0].total - .[1].total | fabs] | max) <= $most)' {local,fleet}.sums >/dev/null ||
		fail "$(diff local.sums fleet.sums)"
	diff <(jq -s 'map(.totals) | [(map(.samples) | add), (map(.complete_stacks) | add), (map(.lost) | add)]' local.json) \
		<(jq '.totals | [.samples, .complete_stacks, .lost]' fleet.json)
}

# start_pyroscope [OPTION...]: a stand-in, in the directory `server`.
start_pyroscope() {
	start_stand_in server "$@"
	url=$(cat server/url)
}

received() {
	jq -rs "$1" server/profiles
}

# weight [OF_PROFILE [OF_SAMPLE]]: the sum of the values that meet those conditions of jq's.
# shellcheck disable=SC2120 # the tests give them
weight() {
	received "[.[] | select(${1:-true}) | .samples[] | select(${2:-true}) | .values[]] | add"
}

local_weight() {
	json '[.rows[].weight] | add' --by event "$@"
}

has_weight() {
	[ "$(weight)" -ge "$1" ]
}
