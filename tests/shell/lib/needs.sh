# shellcheck shell=bash disable=SC2034,SC2154 # the parts of lib.sh share variables
# What a case needs of the machine. Where that is missing, it is skipped with the reason.

# Plain scripts/test leaves other languages, the browser and ClickHouse to --all.
is_left_out() {
	[[ -n ${XPROF_TEST_QUICK:-} && ${1##*/} =~ ^(go|gdc|rustc|java|javac|dotnet|chromium.*|clickhouse-server)$ ]]
}

need() {
	local program
	for program; do
		! is_left_out "$program" || skip "only scripts/test --all uses $program"
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

need_x86_64() {
	[ "$(uname -m)" = x86_64 ] || skip "needs an x86-64 machine"
}

need_disk() {
	[ "$(stat -fc %T .)" != tmpfs ] || skip "major faults need /var/tmp on a disk"
}

need_schemas() {
	[ -n "${XPROF_TEST_SCHEMAS:-}" ] || skip "XPROF_TEST_SCHEMAS names no folder with OProfile's schemas"
}

# Sets `python`. What is in the PATH may be a wrapper that takes longer than the tests' scripts.
need_python() {
	need python3
	once python python3 -c 'import sys; print(sys.executable)'
	python=$(<"$scratch/python")
}

# need_build NAME: sets `bin` to the programs of a runtime's release, such as python3.9 or java25.
need_build() {
	bin=${XPROF_TEST_BUILDS:-}/$1/bin
	[[ -n ${XPROF_TEST_BUILDS:-} && -d $bin ]] || skip "only scripts/test --all, with micromamba, has $1"
}

# ask_doctor [PREFIX...]: it exits with 1 if nothing can be sampled, which its lines say too.
ask_doctor() {
	"$@" env "XDG_CACHE_HOME=$scratch/doctors-cache" xprof doctor || [ $? = 1 ]
}

# need_ok SUBJECT: skips unless that line of `xprof doctor` is ok.
need_ok() {
	local line
	once doctor ask_doctor
	line=$(grep -F " $1  " "$scratch/doctor") || fail "doctor has no line on $1"
	[[ $line = ok* ]] || skip "$(tr -s ' ' <<<"$line")"
}

# Sets the array `user` to a prefix that runs a command without privilege.
need_ordinary_user() {
	user=(env)
	if [ "$(id -u)" = 0 ]; then
		need setpriv
		chmod 777 .
		user=(setpriv --reuid=65534 --regid=65534 --clear-groups env "HOME=$PWD"
			"XDG_CACHE_HOME=$PWD/user-cache")
	fi
	once user-doctor ask_doctor "${user[@]}"
	grep -q '^ok *own programs' "$scratch/user-doctor" || skip "an ordinary user may not profile here"
	grep -q '^LIMITED *kernel mode' "$scratch/user-doctor" || skip "ordinary users may sample the kernel here"
}

# Sets the array `without_bpf` to a prefix that takes away the privilege for BPF, and no other.
need_without_bpf() {
	without_bpf=(env)
	[ "$(id -u)" = 0 ] || return 0
	need setpriv
	without_bpf=(setpriv '--bounding-set=-bpf,-sys_admin' '--inh-caps=-bpf,-sys_admin')
	once doctor-without-bpf ask_doctor "${without_bpf[@]}"
	grep -q '^ok *own programs' "$scratch/doctor-without-bpf" || skip "profiling needs CAP_SYS_ADMIN here"
}

# Prints a CPU that this process may run on.
allowed_cpu() {
	taskset -pc $$ | grep -Eo '[0-9]+$'
}
