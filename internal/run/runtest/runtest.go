// Package runtest gives tests a monitor for background loops.
package runtest

import (
	"log/slog"
	"testing"

	"github.com/thump/thump/internal/run"
)

// Monitor returns a monitor that logs to the test's output.
func Monitor(t testing.TB) *run.Monitor {
	return &run.Monitor{Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Failures: run.NewMetrics().LoopFailures}
}
