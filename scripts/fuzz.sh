#!/usr/bin/env bash
# Usage: fuzz.sh DURATION
# Runs every fuzz target for that long, in turn, since go test fuzzes only one at a time.
set -euo pipefail

git grep --only-matching --extended-regexp '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' |
	while IFS=: read -r file declaration; do
		target=${declaration#func }
		echo "$target in $file"
		go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "$1"
	done
