#!/usr/bin/env bash
# Usage: check-api.sh APIDIFF
# Fails if a promised package has changed in a way that breaks a program written for the release.
set -euo pipefail

apidiff=$(realpath "$1")
released=$(scripts/released.sh)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

status=0
for package in client server; do
	(cd "$released/source" && "$apidiff" -w "$scratch/$package" "./$package")
	# apidiff exits with 0 whatever it finds.
	changes=$("$apidiff" -incompatible "$scratch/$package" "./$package")
	if [ -n "$changes" ]; then
		printf 'Package %s is not compatible with the release:\n%s\n' "$package" "$changes" >&2
		status=1
	fi
done
exit $status
