# shellcheck shell=bash disable=SC2154 # tests/shell/lib.sh sets them
# For the tests of the cache of binaries.

build_template() {
	build "$case_files/template" -g -pie -fPIE -Wl,--build-id=sha1
	cat "$case_files/template"
}

# pad NAME: a new binary of 4 MiB, with a build ID of its own, which `pad_id` then has.
pad() {
	local id offset
	once template build_template
	once template.sections readelf -SW "$scratch/template"
	offset=$(sed -En 's/.*gnu.build-id +NOTE +[^ ]+ ([^ ]+).*/\1/p' "$scratch/template.sections")
	printf -v id %020d "${EPOCHREALTIME/./}"
	pad_id=$(printf %s "$id" | od -An -tx1 | tr -d ' \n')
	install "$scratch/template" "$1"
	printf %s "$id" | dd of="$1" bs=1 seek=$((0x$offset + 16)) conv=notrunc status=none
	truncate -s 4M "$1"
}

# import_gone OPTION...: imports a sample in a binary of which only the copy is then left.
import_gone() {
	local place
	pad gone
	once template.symbols nm "$scratch/template"
	place=0x$(sed -n 's/ T heavy$//p' "$scratch/template.symbols")
	made burst "path=$PWD/gone" "id=$pad_id" "leaf=$place"
	xprof import -q "$@"
	rm gone
}

# record_gone OPTION...: the same from the collector. The kernel's symbols would take room in the cache.
record_gone() {
	pad gone
	xprof record -q -e cpu-clock:u -F 5000 --stack-size 4K "$@" -- ./gone spin 20
	rm gone
}

# Unrelated sessions, of more than the cap.
flood() {
	local _
	for _ in 1 2 3; do
		import_gone --cache-size 7M -d flood/data 2>>flood.err
	done
}

expect_names() {
	xprof report --by symbol,line "$@" >named
	expect named 'heavy.*workload.c:|workload.c:.*heavy'
}

padded_copies() {
	find cache/xprof -name '*.image' -size 4096k | wc -l
}
