#!/usr/bin/env bash
# Usage: test.sh GOTESTSUM PACKAGE...
# Runs the tests with the race detector, and fails if any is skipped.
set -euo pipefail

gotestsum=$1
shift
events=$(mktemp -d)
trap 'rm -rf "$events"' EXIT

packages=$(go list "$@" | awk '!seen[$0]++')
faults=$(grep '/test/faults$' <<<"$packages" || true)
others=$(grep -v '/test/faults$' <<<"$packages" || true)

# Several packages build the server as they start, and would each compile it at the same time.
go build -race -buildvcs=false -o /dev/null ./cmd/thump

# The tests mostly wait, so more packages and tests run at once than a small machine has cores.
# -count=1: the cache knows nothing of the brokers and binaries that a test starts.
export THUMP_TEST_REQUIRE=1
report=(--format pkgname --format-hide-empty-pkg)
flags=(-race -count=1 -p=3 -parallel=8 -timeout=20m)
status=0
if [ -n "$others" ]; then
	# shellcheck disable=SC2086 # one word a package
	go run ./test/brokers "$gotestsum" "${report[@]}" --jsonfile "$events/others" -- "${flags[@]}" $others || status=1
fi
# The fault suite holds nodes to their five-second answers, so it has the machine to itself.
if [ -n "$faults" ]; then
	"$gotestsum" "${report[@]}" --jsonfile "$events/faults" -- "${flags[@]}" "$faults" || status=1
fi

if grep -rq '"Action":"skip","Package":"[^"]*","Test"' "$events"; then
	echo "A skipped test counts as a failure here; see \"Skipped\" above." >&2
	status=1
fi
exit $status
