name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # Debian, because Ubuntu packages Chromium only as a snap.
    container:
      image: golang:1.26-bookworm
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # make test-long builds the released commits
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/cache@v4
        with:
          path: |
            .tools
            /go/pkg/mod
            ~/.cache/go-build
          key: go-${{ hashFiles('**/go.sum', 'Makefile') }}
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
