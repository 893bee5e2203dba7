#!/bin/sh
# Counts and samples the work of known.c, for expect_known_answer. usage: known.sh EVENT
set -e
for part in neither control cause; do
	xprof stat --format=json -o "$part" -e "$1:u" -- known "$1" "$part" >expected
done
xprof record --flat -F 3000 -e "$1:u" -- known "$1" both >/dev/null
xprof report --format=json -o profile
