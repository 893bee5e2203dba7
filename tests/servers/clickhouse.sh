# shellcheck shell=bash
# Private ClickHouse servers on the loopback interface, for the tests and the benchmark. Each has
# a directory, and all are shards of the cluster "all".

PATH=$PATH:/usr/sbin

# Below the range from which the kernel gives ports to clients, which could take one of these before
# the server binds it, or while it restarts.
free_ports() {
	python3 - "$1" <<-'END'
		import contextlib, random, socket, sys
		held = []
		while len(held) < int(sys.argv[1]):
		    with contextlib.suppress(OSError):
		        held.append(socket.create_server(("127.0.0.1", random.randrange(10000, 20000))))
		print(*(one.getsockname()[1] for one in held))
	END
}

# configure_clickhouse DIR...: the user "writer" has the password "s3cr&t:x", and "viewer" may only read.
configure_clickhouse() {
	local dir at=0 shards='' ports user users=''
	read -ra ports < <(free_ports $((2 * $#)))
	for ((at = 0; at < $#; at++)); do
		shards+="<shard><replica><host>127.0.0.1</host><port>${ports[2 * at + 1]}</port></replica></shard>"
	done
	for user in 'default||default' 'writer|s3cr&amp;t:x|default' 'viewer||looking'; do
		users+=$(awk -F '|' '{ printf "<%s><password>%s</password><profile>%s</profile><quota>default</quota>", $1, $2, $3
			printf "<networks><ip>127.0.0.1</ip></networks></%s>", $1 }' <<<"$user")
	done
	at=0
	for dir; do
		mkdir -p "$dir"
		echo "http://127.0.0.1:${ports[2 * at]}" >"$dir/url"
		cat >"$dir/config.xml" <<-EOF
			<yandex>
			<logger><level>warning</level><log>$PWD/$dir/log</log></logger>
			<listen_host>127.0.0.1</listen_host>
			<http_port>${ports[2 * at]}</http_port><tcp_port>${ports[2 * at + 1]}</tcp_port>
			<path>$PWD/$dir/data/</path><mark_cache_size>268435456</mark_cache_size>
			<keep_alive_timeout>1</keep_alive_timeout>
			<profiles><default><max_memory_usage>4000000000</max_memory_usage></default>
			<looking><readonly>1</readonly></looking></profiles>
			<users>$users</users><quotas><default/></quotas>
			<remote_servers><all>$shards</all></remote_servers>
			</yandex>
		EOF
		at=$((at + 1))
	done
}

# sql URL QUERY
sql() {
	curl --silent --show-error --fail-with-body --noproxy '*' --max-time 600 --data-binary "$2" "$1"
}

# start_clickhouse DIR: as a job of this shell, whose pid goes to DIR/pid.
start_clickhouse() {
	local _
	clickhouse-server "--config-file=$PWD/$1/config.xml" >>"$1/output" 2>&1 &
	echo $! >"$1/pid"
	for _ in $(seq 600); do
		sleep 0.1
		! sql "$(<"$1/url")" 'SELECT 1' &>/dev/null || return 0
	done
	tail "$1/output" "$1/log" >&2
	return 1
}

kill_clickhouse() {
	kill -KILL "$(cat "$1/pid")"
	wait "$(cat "$1/pid")" 2>/dev/null || true
}
