#!/usr/bin/env bash
# Usage: released-acceptance.sh
# Runs the released commit's acceptance tests, unchanged, against today's binary.
#
# Only the changelog can excuse one, so that users are told of whatever it would have caught. The line
# that describes the change ends with a comment that names the test, or one case of it:
#
#   - A keepalive has no blank line. <!-- excuses TestEventStreams/*/streamHasSignsOfLife -->
set -euo pipefail
cd "$(dirname "$0")/.."

released=$(scripts/released.sh)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
	echo "$1" >&2
	exit 1
}

skip='^$'
if grep -nE '^\W*<!-- excuses ' CHANGELOG.md; then fail "An excuse in CHANGELOG.md must follow the change, on the same line."; fi
for excused in $(grep -oE '<!-- excuses [^ ]+ -->' CHANGELOG.md | cut -d' ' -f3 | tr '*' '.'); do
	grep -qE "^func ${excused##*/}\(" "$released"/source/test/acceptance/*_test.go ||
		fail "CHANGELOG.md excuses ${excused##*/}, which is no released acceptance test."
	echo "CHANGELOG.md excuses ${excused##*/}."
	skip+="|$(sed -E 's/\w+/^&$/g' <<<"$excused")"
done

go build -race -buildvcs=false -o "$scratch/thump" ./cmd/thump
go build -buildvcs=false -o "$scratch/thump-without-race" ./cmd/thump
cat >"$scratch/counted-thump" <<END
#!/bin/sh
echo >>"$scratch/starts"
exec "$scratch/thump" "\$@"
END
chmod +x "$scratch/counted-thump"

# The harness builds its own module's cmd/thump. This copy has none, and one added file names today's instead.
cp -R "$released/source" "$scratch/source"
rm -r "$scratch/source/cmd"
cat >"$scratch/source/test/harness/today.go" <<END
package harness

import "golang.org/x/sys/unix"

func init() {
	binary = func() (string, error) { return "$scratch/counted-thump", nil }
	binaryWithoutRace = func() (string, error) { return "$scratch/thump-without-race", nil }
}

func (n *Node) awaitStop() {
	for unix.Waitid(unix.P_PID, n.process.PID(), new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
	}
}
END
# As in today's harness, Freeze returns only once the node has stopped.
sed -i 's/n.process.Signal(syscall.SIGSTOP)/&; n.awaitStop()/' "$scratch/source/test/harness/node.go"

THUMP_TEST_REQUIRE=1 go test -C "$scratch/source" -count=1 -vet=off -parallel=8 -skip "$skip" ./test/acceptance

[ -s "$scratch/starts" ] || fail "The released acceptance tests never started today's binary."
echo "The released acceptance tests started today's binary $(wc -l <"$scratch/starts") times."
