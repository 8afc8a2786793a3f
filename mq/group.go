package mq

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/thump/thump/internal/run"
)

// stopWithin stops a group, and reports whether all its goroutines ended within the timeout.
func stopWithin(g *run.Group, timeout time.Duration) bool {
	ended := make(chan struct{})
	go func() {
		g.Stop()
		close(ended)
	}()
	select {
	case <-ended:
		return true
	case <-time.After(timeout):
		return false
	}
}

// repeat calls attempt until ctx ends. Attempts that end quickly are spaced out,
// up to a second apart; after a long one the next follows at once.
func repeat(ctx context.Context, attempt func()) {
	const shortest, longest = 100 * time.Millisecond, time.Second
	for spacing := shortest; ctx.Err() == nil; {
		began := time.Now()
		attempt()
		if took := time.Since(began); took > longest {
			spacing = shortest
		} else {
			run.Sleep(ctx, spacing/2+rand.N(spacing/2)-took)
			spacing = min(2*spacing, longest)
		}
	}
}

// receive waits for a value, or for the end of ctx.
func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}
