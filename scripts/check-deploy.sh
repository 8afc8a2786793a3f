#!/usr/bin/env bash
# Usage: check-deploy.sh KUSTOMIZE
# Checks what no test can run with the tool that reads it. The tests run nginx and HAProxy.
set -euo pipefail

kustomize=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
	echo "$1" >&2
	exit 1
}

compose() {
	local program=(docker-compose)
	if docker compose version &>/dev/null; then program=(docker compose); fi
	"${program[@]}" --env-file "$scratch/env" --file deploy/compose.yaml "$@"
}

echo "Compose"
secrets=$(deploy/secrets.sh)
echo "$secrets" >"$scratch/env"
compose config --quiet
for secret in $secrets; do
	name=${secret%%=*}
	grep -v "^$name=" <<<"$secrets" >"$scratch/env"
	if (unset "$name" && compose config --quiet 2>/dev/null); then
		fail "deploy/compose.yaml is accepted without $name"
	fi
done

echo "Kubernetes"
"$kustomize" build deploy/kubernetes >/dev/null

# verify wants the program to exist, and only warns of a misspelt setting.
echo "systemd"
sed 's|/usr/local/bin/thump|/bin/true|' deploy/thump.service >"$scratch/thump.service"
systemd-analyze verify "$scratch/thump.service" 2>&1 | tee "$scratch/warnings"
if grep -q thump.service "$scratch/warnings"; then fail "deploy/thump.service has warnings"; fi

echo "Prometheus"
promtool check config --syntax-only deploy/prometheus/prometheus.yml
promtool check rules deploy/prometheus/alerts.yml
promtool test rules deploy/prometheus/alerts_test.yml

# The dashboard's queries are parsed as the expressions of recording rules.
echo "Grafana"
{
	echo 'groups: [{name: dashboard, rules: ['
	sed -n 's/.*\("expr": "\([^"\\]\|\\.\)*"\).*/{record: query, \1},/p' deploy/grafana.json | sed 's/[$]__rate_interval/1m/g'
	echo ']}]'
} >"$scratch/queries.yml"
promtool check rules --lint=none "$scratch/queries.yml"

echo "Shell scripts"
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
