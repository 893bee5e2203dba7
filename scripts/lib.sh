# shellcheck shell=bash
# shellcheck disable=SC2034 # the lists are for the scripts that source this
# Setting a machine up and building: what the scripts share.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# By their names in Debian and Ubuntu.
build_packages=(gcc libc6-dev make autoconf automake pkg-config binutils-dev binutils-multiarch-dev
	clang libiberty-dev libarchive-dev libbpf-dev libcap-dev libcurl4-openssl-dev libdebuginfod-dev libdw-dev libelf-dev libglib2.0-dev
	libjson-c-dev liblzma-dev libncurses-dev libpfm4-dev libpopt-dev libprotobuf-c-dev protobuf-c-compiler
	libxml2-dev libzstd-dev zlib1g-dev)
test_packages=(bash-completion check curl dwz g++ jq libboost-context-dev libfuse3-dev libjemalloc2 libtcmalloc-minimal4
	libxml2-utils locales mandoc
	musl-tools openssl procps python3 strace tmux xz-utils zsh zstd)
heavy_packages=(bolt-19 gcc-11 clickhouse-server lld llvm mold cpio debuginfod gdc heaptrack qemu-system-arm qemu-system-ppc
	qemu-system-x86 systemd valgrind fonts-dejavu-core erlang-base lua5.4 luajit php-cli ruby)
debian_packages=(build-essential debhelper lintian systemd)
heavy_packages+=("${debian_packages[@]}")
# These are often installed in other ways.
command -v chromium-headless-shell >/dev/null || heavy_packages+=(chromium-headless-shell)
command -v go >/dev/null || heavy_packages+=(golang-go)
command -v javac >/dev/null || heavy_packages+=(default-jdk-headless)
command -v node >/dev/null || heavy_packages+=(nodejs)
command -v npm >/dev/null || heavy_packages+=(npm)
command -v rustc >/dev/null || heavy_packages+=(rustc)
[ "$(uname -m)" != x86_64 ] || heavy_packages+=(gcc-multilib)
bench_packages=(g++ heaptrack jq python3 tmux)
command -v perf >/dev/null || bench_packages+=(linux-perf) heavy_packages+=(linux-perf)

say() {
	echo "${0##*/}: $*" >&2
}

# step NAME COMMAND...: runs it, and says how long that took. If it fails, so will finish_steps.
failed_steps=()
step() {
	local TIMEFORMAT="${0##*/}: $1: %0R s, CPU %0U s user and %0S s system"
	# In a subshell, the time of a job that ends meanwhile is not counted.
	(time "${@:2}") || failed_steps+=("$1")
}

finish_steps() {
	[ ${#failed_steps[@]} != 0 ] || return 0
	say "failed:$(printf ' [%s]' "${failed_steps[@]}")"
	return 1
}

# locked PATH COMMAND...: for what scripts/lint and scripts/test both do, since they may run at once.
locked() {
	{ flock 9 && "${@:2}" 9<&-; } 9<"$1"
}

# Prints those of the packages that are not installed.
missing_packages() {
	local package installed
	# A package may be there under another name that provides this one.
	# shellcheck disable=SC2016 # for dpkg-query
	installed=$(dpkg-query -Wf '${db:Status-Status} , ${Package}, ${Provides},\n' | grep ^installed)
	for package; do
		[[ $installed = *", $package,"* || $installed = *", $package ("* ]] || echo "$package"
	done
}

apt_install() {
	local package missing root=()
	mapfile -t missing < <(missing_packages "$@")
	[ ${#missing[@]} != 0 ] || return 0
	[ "$(id -u)" = 0 ] || root=(sudo)
	say "installing ${missing[*]}"
	# One unreachable source fails the update, and need not matter.
	"${root[@]}" apt-get -qq update >&2 || true
	local apt=("${root[@]}" env DEBIAN_FRONTEND=noninteractive
		apt-get -qy --no-install-recommends --no-remove install)
	"${apt[@]}" "${missing[@]}" >/dev/null && return
	# One of them may be unknown here, or conflict with a package of the user's.
	for package in "${missing[@]}"; do
		"${apt[@]}" "$package" >/dev/null 2>&1 || say "cannot install $package"
	done
}

# Installs the packages that are missing. Where it cannot, it names them and goes on.
install_packages() {
	if ! command -v apt-get >/dev/null; then
		say "this needs what Debian calls: $*"
	elif [ -n "$(missing_packages "$@")" ]; then
		locked "$top/scripts" apt_install "$@"
	fi
}

# Prints the directory to build from. Automake refuses a checkout that is configured in place.
source_dir() {
	if [ -e "$top/config.status" ]; then
		make --silent -C "$top" distdir distdir=build-aux/source >&2
		echo "$top/build-aux/source"
	else
		[ -e "$top/configure" ] ||
			(cd "$top" && autoreconf --install 2>&1 | { grep -v installing || true; }) >&2
		echo "$top"
	fi
}

# configure_tree DIR [OPTION...]: DIR is build/ or below it.
configure_tree() {
	local tree=$top/$1 source
	shift
	source=$(source_dir) || return
	if [ -e "$tree/Makefile" ] &&
		[ ! "$(sed -n 's/^abs_srcdir = //p' "$tree/Makefile")" -ef "$source" ]; then
		rm -rf "$tree"
	fi
	mkdir -p "$tree"
	# By a relative path: automake refuses one with a space in it.
	[ -e "$tree/Makefile" ] ||
		(cd "$tree" && "$(realpath --relative-to=. "$source")/configure" --quiet "$@") >&2
}

# build_tree DIR [OPTION...]: the same, and builds it.
build_tree() {
	locked "$top/configure.ac" configure_tree "$@" || return
	say "building in $1/"
	locked "$top/$1" make --silent -C "$top/$1" -j "$(nproc)" >/dev/null
}
