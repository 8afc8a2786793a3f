#!/usr/bin/env bash
# Usage: test.sh GOTESTSUM PACKAGE...
# Runs the tests with the race detector, and fails if any is skipped.
set -euo pipefail

gotestsum=$1
shift
events=$(mktemp)
trap 'rm -f "$events"' EXIT

# Several packages build the server as they start, and would each compile it at the same time.
go build -race -buildvcs=false -o /dev/null ./cmd/thump

# The tests mostly wait, so more packages and tests run at once than a small machine has cores.
# -count=1: the cache knows nothing of the brokers and binaries that a test starts.
THUMP_TEST_REQUIRE=1 "$gotestsum" --format pkgname --format-hide-empty-pkg --jsonfile "$events" -- \
	-race -count=1 -p=3 -parallel=8 -timeout=15m "$@"

if grep -q '"Action":"skip","Package":"[^"]*","Test"' "$events"; then
	echo "A skipped test counts as a failure here; see \"Skipped\" above." >&2
	exit 1
fi
