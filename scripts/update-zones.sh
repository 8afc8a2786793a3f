#!/usr/bin/env bash
# Usage: update-zones.sh [DIRECTORY]
# Replaces the time zones that are built into thump with those of a compiled IANA database:
# /usr/share/zoneinfo unless given. It must have the old names too, such as US/Eastern.
set -euo pipefail

source=${1:-/usr/share/zoneinfo}
archive=$(cd "$(dirname "$0")/.." && pwd)/internal/format/timetext/zones.zip
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# A line "Z NAME ..." starts a zone, and "L ZONE NAME" gives one another name.
awk '$1 == "Z" {print $2} $1 == "L" {print $3}' "$source/tzdata.zi" | while read -r name; do
	mkdir -p "$work/$(dirname "$name")"
	cp -L "$source/$name" "$work/$name"
done
head -n 1 "$source/tzdata.zi" | tee "$work/tzdata.zi"

# With fixed times, modes and order, the same data gives the same archive.
cd "$work"
find . -type f -exec chmod 644 {} + -exec touch -t 200001010000 {} +
rm -f "$archive"
find . -type f | LC_ALL=C sort | zip -q -X -0 "$archive" -@
