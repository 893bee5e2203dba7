# shellcheck shell=bash disable=SC2034,SC2154 # the parts of lib.sh share variables
# Running a file's cases.

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

skip() {
	echo "$*" >"$case_files/skip-reason"
	exit 77
}

# A figure to show even if the test passes.
note() {
	echo "# $*" >>"$case_files/notes"
}

# As the first line of a live case: what it asserts holds only on a quiet machine.
alone() {
	:
}

# once NAME COMMAND...: the first case of the file to ask has it write the file $scratch/NAME.
once() {
	[ -e "$scratch/$1" ] || (
		flock 9
		[ -e "$scratch/$1" ] || { "${@:2}" >"$scratch/$1.new" 9>&- && mv "$scratch/$1"{.new,}; }
	) 9>"$scratch/$1.lock"
}

# Reading the kernel's symbols costs more than most cases do, so they start with a cache that has
# them, as a user's has after one recording.
warm_cache() {
	local symbols=("$scratch"/first/xprof/kallsyms*)
	[ -e "${symbols[0]}" ] || return 0
	install -dm 700 cache/xprof cache/xprof/.holds
	cp "${symbols[@]}" cache/xprof
}

run_case() {
	set -Eeuo pipefail
	trap 'echo "FAILED: line $LINENO: $BASH_COMMAND" >&2' ERR
	trap end_jobs EXIT
	cd "$scratch/$1"
	export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
	export ASAN_OPTIONS=log_path=$case_files/sanitizer UBSAN_OPTIONS=log_path=$case_files/sanitizer
	if [ "$file_kind" = live ]; then
		need_ok 'own programs'
		warm_cache
	fi
	"$1"
}

# judge_case NAME: runs it, and writes its lines of TAP in one piece.
judge_case() {
	local case_files=$scratch/$1.files result TIMEFORMAT='# %2R s, with %2U + %2S s of CPU'
	mkdir "$scratch/$1"
	mkdir -m 777 "$case_files"
	{ time { (run_case "$1") </dev/null >"$case_files/log" 2>&1; }; } 2>"$case_files/time"
	result=$?
	if compgen -G "$case_files/sanitizer.*" >/dev/null; then
		cat "$case_files"/sanitizer.* >>"$case_files/log"
		result=1
	fi
	set -- "${1#test_}"
	{
		case $result in
		0) echo "ok - ${1//_/ }" ;;
		77) echo "ok - ${1//_/ } # SKIP $(<"$case_files/skip-reason")" ;;
		*)
			echo "not ok - ${1//_/ }"
			sed 's/^/# /' "$case_files/log"
			;;
		esac
		[ ! -e "$case_files/notes" ] || cat "$case_files/notes"
		[ -z "${TIMES:-}" ] || cat "$case_files/time"
	} >"$case_files/tap"
	flock "$scratch" cat "$case_files/tap"
}

# On a disk, and with the programs where an ordinary user can reach them: as links, if that works.
make_scratch() {
	scratch=$(mktemp -d /var/tmp/xprof-test.XXXXXX)
	trap 'chmod -R u+rwX "$scratch"; rm -rf "$scratch"' EXIT
	mkdir "$scratch/prefix"
	cp -rl "$build_dir"/{bin,libexec} "$scratch/prefix" 2>/dev/null ||
		cp -r --remove-destination "$build_dir"/{bin,libexec} "$scratch/prefix"
	chmod -R a+rX "$scratch"
	export PATH=$scratch/prefix/bin:$scratch/prefix/libexec/xprof/oprofile:$PATH
}

# In the order of the file.
list_cases() (
	shopt -s extdebug
	compgen -A function test_ | while read -r name; do
		# shellcheck disable=SC2053 # a glob
		[[ $name != ${ONLY:-*} ]] || declare -F "$name"
	done | sort -nk 2 | cut -d ' ' -f 1
)

# run_cases AT_ONCE: the descriptor $tree_lock holds the build tree's lock, which no case may inherit.
run_cases() {
	local name together=() apart=() running=0
	for name in $(list_cases); do
		if [[ $1 = 1 || $(declare -f "$name") = *$'\n    alone;'* ]]; then
			apart+=("$name")
		else
			together+=("$name")
		fi
	done
	echo "1..$((${#together[@]} + ${#apart[@]}))"
	for name in "${together[@]}"; do
		((running++ < $1)) || wait -n
		(
			# Bash has a job ignore these, and the programs of a case would inherit that.
			trap - INT QUIT
			judge_case "$name"
		) {tree_lock}<&- &
	done
	wait
	for name in "${apart[@]}"; do
		(judge_case "$name") {tree_lock}<&-
	done
}

# run_tests [AT_ONCE]: more than one, for a file whose cases mostly wait.
run_tests() {
	local tree_lock file_kind=exact
	exec {tree_lock}<"$build_dir/tests"
	flock --shared "$tree_lock"
	make_scratch
	run_cases "${1:-1}"
}

# run_live_tests [AT_ONCE]
run_live_tests() {
	local tree_lock file_kind=live
	exec {tree_lock}<"$build_dir/tests"
	flock --exclusive "$tree_lock"
	make_scratch
	XDG_CACHE_HOME=$scratch/first xprof record -q -d "$scratch/first.data" -e cpu-clock:k -F 10000 -- \
		head -c 10M /dev/zero >/dev/null 2>&1 &
	once doctor ask_doctor
	wait
	run_cases "${1:-4}"
}
