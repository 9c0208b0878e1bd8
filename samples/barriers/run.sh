#!/bin/sh
# Builds the barriers with each compiler command, and gives spotfuzz 30 seconds for each.
# usage: [ONLY=PATTERN] [LIMIT='-V 30'] run.sh ['gcc -O2' ...]
set -eu
sources=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
[ $# -gt 0 ] || set -- 'gcc -O0' 'gcc -O2' 'clang -O1' 'clang -O3 -march=native'
held=0
for compiler; do
	$compiler -s -o barriers "$sources"/*.c -lz -lcrypto -lm
	for name in $(./barriers | grep -E "${ONLY:-.}"); do
		./barriers "$name" - >seed
		./barriers "$name" <seed
		rm -rf out/default
		status=0
		spotfuzz fuzz -o out -i seed ${LIMIT:--V 30} --until-crash -- ./barriers "$name" >log 2>&1 || status=$?
		case $status in
		3) result=$(ls out/default/crashes | grep -o 'time:.*') ;;
		0) result=held held=1 ;;
		*) cat log >&2 && exit 2 ;;
		esac
		printf '%-24s %-20s %s\n' "$compiler" "$name" "$result"
	done
done
exit $held
