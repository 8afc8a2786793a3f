#!/usr/bin/env bash
# Usage: released.sh [COMMIT]
# Prints a directory with a released commit's files in source/ and its binary as thump.
# Without COMMIT it is the latest release. The first call makes it from git; several may run at once.
set -euo pipefail
cd "$(dirname "$0")/.."

commit=${1:-e9578febfa7e21f425b9b80e9643f3cf4e6758b3}

# A benchmark compares this binary with today's, so both must come from one compiler.
dir=$PWD/.tools/released@${commit:0:7}-$(go env GOVERSION)

if [ ! -d "$dir" ]; then
	if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
		echo "The released commit ${commit:0:7} is not in this checkout. In a shallow clone, run: git fetch --unshallow" >&2
		exit 1
	fi
	mkdir -p .tools
	scratch=$(mktemp -d "$dir.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	git archive --prefix=source/ "$commit" | tar -x -C "$scratch"
	go build -C "$scratch/source" -buildvcs=false -o ../thump ./cmd/thump
	# The rename is atomic, and fails if another call was first.
	mv --no-target-directory "$scratch" "$dir" 2>/dev/null || [ -d "$dir" ]
fi
echo "$dir"
