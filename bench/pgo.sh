# shellcheck shell=bash
# shellcheck disable=SC2154 # bench/run sets them
# The part of bench/run that measures what compilers gain from xprof's profiles.

# build_duktape OUTPUT COMPILER FLAG...: both sides of a pair have the same flags but for the profile.
build_duktape() {
	local flag=-Wl,--emit-relocs
	[ "$2" = gcc ] || flag=-fdebug-info-for-profiling
	"${@:2}" -O2 -g $flag -I /usr/share/duktape /usr/share/duktape/duktape.c "$top/bench/pgo/duk.c" -lm -o "$1"
}

# build_guided N: a build by each reader, from new recordings.
build_guided() {
	local bolt record=("$xprof" record -q -e cpu-clock -F 4999 --)
	bolt=$(compgen -G '/usr/lib/llvm-*/bin/llvm-bolt' | sort -V | tail -1)
	"${record[@]}" ./gcc "$top/bench/pgo/work.js" 1 30
	"$xprof" export -o gcc.afdo
	"$xprof" export -o gcc.fdata
	"${record[@]}" ./clang "$top/bench/pgo/work.js" 1 30
	"$xprof" export -o clang.llvm.prof
	"$bolt" gcc -data gcc.fdata -o "gcc-bolt.$1" -reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions
	build_duktape "gcc-profile.$1" gcc -fauto-profile=gcc.afdo &
	build_duktape "clang-profile.$1" clang -fprofile-sample-use=clang.llvm.prof
	wait $!
}

# Builds differ by the luck of their samples and of their layout, so the interval is over five of
# them. 2.776 is Student's t for that.
measure_pgo() {
	local n program
	install_packages duktape-dev bolt-19
	build_duktape gcc gcc &
	build_duktape clang clang
	wait $!
	./gcc "$top/bench/pgo/work.js" 2 1 >expected
	for n in {1..5}; do
		say "profile $n of 5"
		build_guided "$n" &>log || { cat log >&2 && return 1; }
	done
	for n in {1..30}; do
		for program in $(shuf -e gcc{,,,,} clang{,,,,} {gcc-profile,clang-profile,gcc-bolt}.[1-5]); do
			./measure outer "./$program" "$top/bench/pgo/work.js" 2 1 | cmp - expected >&2
			echo "$program $(cut -d ' ' -f 2 outer)"
		done
	done >cpu_times
	echo "Duktape's CPU time with a profile, over that without: gcc $(gcc -dumpfullversion), clang $(clang -dumpversion)"
	awk '{ logs[$1] += log($2); runs[$1]++ }
		END {
			split("clang-profile gcc-profile gcc-bolt", kinds)
			for (k = 1; k <= 3; k++) {
				base = substr(kinds[k], 1, index(kinds[k], "-") - 1)
				sum = squares = 0
				for (n = 1; n <= 5; n++) {
					ratio = logs[kinds[k] "." n] / runs[kinds[k] "." n] - logs[base] / runs[base]
					sum += ratio; squares += ratio ^ 2
				}
				# The build without a profile has as many runs as the five, and at most their noise.
				margin = 2.776 * sqrt(2 * (squares - sum ^ 2 / 5) / 4 / 5)
				printf "%-14s %.3f  %.3f to %.3f\n", kinds[k], exp(sum / 5), exp(sum / 5 - margin), exp(sum / 5 + margin)
			}
		}' cpu_times
}
