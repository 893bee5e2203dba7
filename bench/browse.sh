# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets them
# The part of bench/run that times each kind of key in xprof browse, on 100,000 stacks.

terminal() {
	tmux -S "$PWD/tmux" -f /dev/null "$@"
}

# Sets `cpu_ns` to the CPU time of the process `pid`, once it has slept through a tenth of a second.
await_rest() {
	local before=-1000000 state=
	until read -r cpu_ns _ <"/proc/$pid/schedstat" && ((cpu_ns - before < 300000)) && [ "$state" = S ]; do
		before=$cpu_ns
		sleep 0.1
		read -r _ _ state _ <"/proc/$pid/stat"
	done
}

# time_keys LOAD ARGUMENT...: adds a line to `figures` for each key. A kind of "-" only leads to the next.
time_keys() {
	local load=$1 kind keys key pid cpu_ns before count=0
	terminal new-session -d -x 200 -y 50 "$xprof" browse "${@:2}"
	pid=$(terminal display-message -p '#{pane_pid}')
	await_rest
	echo "opening it|$load|0|$cpu_ns" >>figures
	while IFS='|' read -r kind keys; do
		for key in $keys; do
			before=$cpu_ns
			terminal send-keys -- "$key"
			await_rest
			[ "$kind" = - ] || echo "$kind|$load|$((++count))|$((cpu_ns - before))" >>figures
		done
	done <<-'EOF'
		move, scroll|Down Down NPage End Home Down
		sort|o o o
		search in the table|/ f 1 Enter Escape
		group|p t i s Down
		callers, callees|< Down Right Escape > Down Right Escape
		focus, ignore, hide, undo|F u I u H u
		source and assembly|a a n Escape
		tree|2
		fold|Down Right Down Right Home + -
		search in the tree|/ f 1 Enter n N Escape Home
		flame graph|3 Down Down Right Enter Down - Escape End
		hide in the flame graph|H u
		threads over time|4
		zoom, burst, search there|+ + Right ] n Down / f 1 Enter n Escape Escape
		-|Home m ] ] ]
		choose a range|Enter Escape
		-|1
		where a function ran|w Escape
		pick a thread|T Down Enter u
		pick an event|e Enter
		-|: m e t r i c Space 2 * c p u - c l o c k
		weigh by a metric|Enter
		help, caveats|? Escape ! Escape
	EOF
	terminal kill-server
	rm -f tmux
}

# Records 100,000 stacks of 40 frames, which share next to nothing.
record_deep_stacks() {
	awk 'BEGIN {
		print "#include <time.h>\nextern void (*t[])(int, unsigned long);\nvolatile long s;"
		for (n = 0; n < 3000; n++) {
			printf "void f%d(int d, unsigned long r) { r = r * 6364136223846793005 + 1;\n", n
			print "if (d) t[(r >> 33) % 3000](d - 1, r); else for (int i = 0; i < 3000; i++) s++; s++; }"
			all = all "f" n ","
		}
		print "void (*t[])(int, unsigned long) = {" all "};"
		print "int main() { for (unsigned long r = 1; r % 1000 || clock() < 1e7; r++) f0(40, r * 0x9e3779b97f4a7c15); }"
	}' >deep.c
	gcc -g deep.c -o deep
	"$xprof" record -q -d deep.data -F 9999 --stack-size=8K -- ./deep
}

# For each kind, its slowest key, by the median of that key's three rounds.
print_key_times() {
	awk -F '|' '!($1 in seen) { seen[$1]; kinds[++count] = $1 }
		{ key = $2 SUBSEP $3; sum[key] += $4 }
		!(key in low) || $4 < low[key] { low[key] = $4 }
		$4 > high[key] { high[key] = $4 }
		++rounds[key] == 3 && (median = sum[key] - low[key] - high[key]) > most[$1, $2] { most[$1, $2] = median }
		END {
			printf "%-28s %8s %8s %8s %8s\n", "slowest key, CPU ms", "server", "deep", "diff", "of deep"
			for (i = 1; i <= count; i++)
				printf "%-28s %8.0f %8.0f %8.0f %8.0f\n", kinds[i], most[kinds[i], "server"] / 1e6,
					most[kinds[i], "deep"] / 1e6, most[kinds[i], "servers"] / 1e6, most[kinds[i], "deeps"] / 1e6
		}' figures
}

measure_browse() {
	set -f
	generate server.data 64 16 16 1 1
	generate other.data 64 16 16 2 1
	record_deep_stacks
	for _ in 1 2 3; do
		time_keys server server.data
		time_keys deep deep.data
		time_keys servers server.data other.data
		time_keys deeps deep.data deep.data
	done
	print_key_times
}
