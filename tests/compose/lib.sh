# shellcheck shell=bash disable=SC2154 # tests/shell/lib.sh sets them
# For the tests that read composed sessions. README.md beside this file gives their language.

# When they start.
# shellcheck disable=SC2034 # for the tests
midnight=1767571200

# compose [-d DIR] [--append] [LINE...]: from those lines, or else from stdin.
compose() {
	local dir=xprof_data append=()
	[ "${1:-}" != -d ] || { dir=$2 && shift 2; }
	[ "${1:-}" != --append ] || { append=(append) && shift; }
	if [ $# = 0 ]; then cat; else printf '%s\n' "$@"; fi |
		"$build_dir/tests/compose/compose" "$dir" "${append[@]}"
}

# compile_whole OUTPUT COMPILER ARGUMENT...: as compile, unless split DWARF leaves files beside the output.
compile_whole() {
	if [[ $* = *-gsplit-dwarf* ]]; then "${@:2}" -o "$1"; else compile "$@"; fi
}

# build_program [OUTPUT [FLAG...]]: compiles program.c, which has main, split, heavy and light.
build_program() {
	compile_whole "${1:-w}" gcc -O1 "${@:2}" "$top/tests/compose/program.c"
}

# compose_split [BINARY [FILE_WITH_ITS_SYMBOLS]]: 450 ms in heavy() and 150 in light().
compose_split() {
	compose "with command=w in=${1:-w} symbols=${2:-${1:-w}}" '450 main;split;heavy' '150 main;split;light'
}

# compose_everywhere BINARY [COUNT]: a sample on each of that many instructions, which it lists in the
# file `addresses`.
compose_everywhere() {
	objdump -d --no-show-raw-insn -j .text "$1" | awk -F : -v wanted="${2:-2000}" '
		/^ *[0-9a-f]+:\t/ && !/\t(data16 |cs )*(nop|int3|xchg +%ax,%ax)/ { sub(/^ */, "", $1); all[n++] = $1 }
		END { for (at = 0; at < n; at += n > wanted ? n / wanted : 1) print "0x" all[int(at)] }' |
		sed -n "1,${2:-2000}p" >addresses
	sed "s|.*|1 &@$1|" addresses | compose
}

# line_address BINARY FILE LINE: where the code of that line of the source starts.
line_address() {
	objdump --dwarf=decodedline "$1" |
		awk -v file="$2" -v line="$3" '$1 == file && $2 == line && !found++ { print $3 }'
}

# expect_stacks [EXPORT OPTION...] <TEXT: the folded stacks, in any order.
expect_stacks() {
	xprof export --format=folded "$@" </dev/null >folded
	sort | diff - <(sort folded) >&2 || fail "the stacks differ"
}

# rows FORMAT [REPORT OPTION...]: each row as that string of jq's, with commas between them.
rows() {
	json "[.rows[] | \"$1\"] | join(\", \")" "${@:2}"
}

# build_symbols OUTPUT SYMBOL...: a binary that has an empty function of each name.
build_symbols() {
	printf 'void %s(void) {}\n' "${@:2}" >"$1.c"
	gcc -shared -nostdlib -o "$1" "$1.c"
}

# compose_python [OPTION...]: 1,000 samples of an interpreter that runs app.py, half of them in spin().
compose_python() {
	build_symbols python Py_Main eval add gc_collect_main visit _PyAST_Compile
	build_symbols libz crc32
	local start='Py_Main@python;<module>|app.py|1|20;eval@python'
	compose "$@" <<-END
		image python runtime=python
		with in=[python]
		400 $start;spin|app.py|7|9;eval@python;add@python
		100 $start;spin|app.py|7|8;eval@python
		200 $start;heavy|app.py|3|4;eval@python;crc32@libz
		50 $start;heavy|app.py|3|4;eval@python;crc32@libz;fault@[kernel]
		80 $start;spin|app.py|7|9;eval@python;gc_collect_main@python;visit@python
		70 $start;_PyAST_Compile@python;add@python
		100 Py_Main@python;gc_collect_main@python
	END
}

# write_python_source FILE: that app.py.
write_python_source() {
	printf '%s\n' 'import zlib' '' 'def heavy():' '    zlib.crc32(DATA)' '' '' 'def spin(n):' '    for i in range(n):' \
		'        total += i * i' >"$1"
	seq -f '# %g' 10 20 >>"$1"
	touch -d 2020-01-01 "$1"
}
