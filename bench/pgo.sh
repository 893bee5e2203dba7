# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets them
# The part of bench/run that measures what compilers gain from xprof's profiles.

# train PROGRAM OUTPUT ARGUMENT...: records it, and exports that.
train() {
	"$xprof" record -q -F 4999 -- "./$1" "${@:3}" >/dev/null
	"$xprof" export -o "$2"
}

# build_duktape OUTPUT COMPILER FLAG...
build_duktape() {
	"${@:2}" -O2 -g -I /usr/share/duktape /usr/share/duktape/duktape.c "$top/bench/pgo/duk.c" -lm -o "$1"
}

# race ROUNDS ARGUMENT... <<<'PROGRAM BASE': runs all in each round, in a new order, and prints each
# one's CPU time over that of its base: the geometric mean of the rounds, and its 95% interval.
race() {
	local pairs round program
	pairs=$(cat)
	for round in $(seq "$1"); do
		for program in $(xargs -n 1 <<<"$pairs" | sort -u | shuf); do
			./measure outer "./$program" "${@:2}" >"$program.out"
			echo "$round $program $(cut -d ' ' -f 2 outer)"
		done
	done >cpu_times
	while read -r program base; do
		cmp "$program.out" "$base.out"
		awk -v a="$program" -v b="$base" '$2 == a { ratio[$1] += log($3) } $2 == b { ratio[$1] -= log($3) }
			END {
				for (round in ratio) { n++; sum += ratio[round]; squares += ratio[round] ^ 2 }
				margin = (1.96 + 2.5 / (n - 1)) * sqrt((squares - sum ^ 2 / n) / (n - 1) / n)
				printf "%-14s over %-10s %6.3f  %.3f to %.3f\n", a, b, exp(sum / n), exp(sum / n - margin), exp(sum / n + margin)
			}' cpu_times
	done <<<"$pairs"
}

measure_pgo() {
	local script=$top/bench/pgo/work.js bolt
	install_packages duktape-dev bolt-19
	bolt=$(compgen -G '/usr/lib/llvm-*/bin/llvm-bolt' | sort -V | tail -1)
	# Both sides of a pair have the same flags but for the profile.
	build_duktape gcc gcc -Wl,--emit-relocs &
	build_duktape clang clang -fdebug-info-for-profiling
	wait $!
	train gcc gcc.afdo "$script" 1 12
	"$xprof" export -o gcc.fdata
	train clang clang.llvm.prof "$script" 1 12
	"$bolt" gcc -data gcc.fdata -o gcc-bolt -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions >&2
	build_duktape gcc-profile gcc -Wl,--emit-relocs -fauto-profile=gcc.afdo &
	build_duktape clang-profile clang -fdebug-info-for-profiling -fprofile-sample-use=clang.llvm.prof
	wait $!
	echo "Duktape's CPU time, with gcc $(gcc -dumpfullversion) and clang $(clang -dumpversion), on other data than it was profiled with"
	printf '%s\n' 'gcc-profile gcc' 'clang-profile clang' 'gcc-bolt gcc' | race "$1" "$script" 2 1
}
