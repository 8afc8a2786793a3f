#!/bin/sh
# Broadcasts to a channel, then schedules a reminder for user 42.
# Usage: push.sh [DELAY]
set -eu

post() {
	curl --silent --show-error --fail-with-body "${THUMP_URL:-http://127.0.0.1:8080}$1" \
		--header "Authorization: Bearer $THUMP_API_KEY" --data "$2"
}

post /v1/pushes '{"channel": "public:demo", "data": {"text": "Hello from curl"}}'
post /v1/tasks '{"user": 42, "event": "reminder", "data": {"text": "Tea is ready"}, "delay": "'"${1:-4m}"'"}'
