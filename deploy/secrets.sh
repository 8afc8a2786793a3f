#!/bin/sh
# Prints fresh secrets for compose.yaml: (umask 077 && ./secrets.sh > .env)
set -eu

for name in THUMP_API_KEY THUMP_TOKEN_SECRET RABBITMQ_PASSWORD REDIS_PASSWORD; do
	echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
done
