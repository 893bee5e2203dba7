# shellcheck shell=bash disable=SC2034,SC2154 # the parts of lib.sh share variables
# Compiling workloads, each once for all cases.

compiled=${XPROF_TEST_COMPILED:-$build_dir/tests/compiled}

# compile OUTPUT COMPILER ARGUMENT...: runs that with "-o FILE" added, at the end or in place of
# "--", and copies the file. A later call reuses it if the compiler, the arguments and the files that
# they name are the same. Debug information has the directory of the first call, so with -g the
# source needs its full path.
compile() {
	local word file files=() command=()
	for word in "${@:3}"; do
		[ ! -f "$word" ] || files+=("$word")
	done
	file=$({ echo "${@:2}" && stat -Lc '%s %Y' "$(type -P "$2")" && cat "${files[@]}" </dev/null; } | md5sum)
	file=$compiled/${file%% *}
	[[ " $* " = *' -- '* ]] || set -- "$@" --
	for word in "${@:2}"; do
		if [ "$word" = -- ]; then command+=(-o "$file/new"); else command+=("$word"); fi
	done
	[ -e "$file/out" ] || (
		mkdir -p "$file" && exec 9<"$file" && flock 9
		[ -e "$file/out" ] || { "${command[@]}" 9<&- && mv "$file"/{new,out}; }
	) || return
	cp --remove-destination "$file/out" "$1"
}

# need_flags FLAG...
need_flags() {
	echo 'int main(void) { return 0; }' | gcc -x c - "$@" -o "$case_files/probe" 2>/dev/null ||
		skip "gcc cannot build with $*"
}

# build [OUTPUT [FLAG...]]: compiles the workload, without frame pointers.
build() {
	local flag flags=(-O2 -fomit-frame-pointer -w -pthread) input=$case_files/workload.o
	local out=${1:-w}
	shift || true
	for flag; do
		case $flag in
		-Wl,* | -fuse-ld=* | -static | -shared | -pie | -no-pie | -rdynamic | -s) ;;
		# Its second file is named after the output.
		-gsplit-dwarf) input=$workloads/workload.c ;;
		*) flags+=("$flag") ;;
		esac
	done
	if [ $# = 0 ]; then
		compile "$out" gcc "${flags[@]}" "$workloads/workload.c" -ldl
	elif ! { [[ $input = *.c ]] || compile "$input" gcc "${flags[@]}" -c "$workloads/workload.c"; } ||
		! gcc "${flags[@]}" "$@" "$input" -o "$out" -ldl; then
		need_flags "$@"
		fail "cannot build the workload with $*"
	fi
}

# build_events [OUTPUT [FLAG...]]: compiles the workload whose events are known.
build_events() {
	compile "${1:-e}" gcc -O2 -D_GNU_SOURCE "${@:2}" "$workloads/events.c" -pthread
}

build_jit() {
	need_x86_64
	compile jit gcc -O2 -fomit-frame-pointer -D_GNU_SOURCE "$workloads/jit.c"
}

build_bpf() {
	need_root
	compile bpf gcc -O2 "$workloads/bpf.c"
	./bpf probe . 1 || skip "BPF programs cannot be run here"
	[ "$(cat /proc/sys/net/core/bpf_jit_enable)" != 0 ] || skip "BPF is interpreted here"
}

# overstate FILE SECTION: its header then says that the section ends beyond the file.
overstate() {
	local table index
	table=$(readelf -h "$1" | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW "$1" | tr -d '[]' | awk -v name="$2" '$2 == name { print $1 }')
	printf '\1\1\1\1' | dd of="$1" bs=1 seek=$((table + 64 * index + 32)) conv=notrunc status=none
}
