// Package work runs what goes on in the background: goroutines with an owner, rounds and retries.
// It knows nothing of what the work is.
package work

import (
	"context"
	"sync"
	"time"
)

// retryPause is the wait between the tries of [Persist].
const retryPause = 500 * time.Millisecond

// A Crew is a set of goroutines that are stopped and joined together.
type Crew struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.RWMutex // orders Go before Stop
	running sync.WaitGroup
}

// NewCrew returns a crew with no goroutines yet.
func NewCrew() *Crew {
	ctx, cancel := context.WithCancel(context.Background())
	return &Crew{ctx: ctx, cancel: cancel}
}

// Go runs job in a goroutine, with a context that ends at Stop. After Stop it does nothing.
func (c *Crew) Go(job func(context.Context)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.ctx.Err() == nil {
		c.running.Go(func() { job(c.ctx) })
	}
}

// Every runs round at once, and again whenever the interval has passed or nudge, which may be nil,
// was given. A round that fails is left to the next: the stores and the broker log their own outages.
func (c *Crew) Every(interval time.Duration, nudge Nudge, round func(context.Context) error) {
	c.Go(func(ctx context.Context) {
		for ctx.Err() == nil {
			if round(ctx) != nil {
				Sleep(ctx, min(interval, retryPause))
				continue
			}
			select {
			case <-ctx.Done():
			case <-nudge:
			case <-time.After(interval):
			}
		}
	})
}

// Stop ends the goroutines' context and waits for them.
func (c *Crew) Stop() { c.StopAfter(func() {}) }

// StopAfter is Stop for goroutines that wait on more than their context. It calls release before it waits.
func (c *Crew) StopAfter(release func()) {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	release()
	c.running.Wait()
}

// A Nudge brings a round forward. Many that are given before the round count as one.
type Nudge chan struct{}

// NewNudge returns a nudge that has not been given.
func NewNudge() Nudge { return make(Nudge, 1) }

// Give never blocks.
func (n Nudge) Give() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Persist waits out an outage: it calls try until that succeeds, and fails only when ctx ends.
func Persist(ctx context.Context, try func() error) error {
	for try() != nil {
		if !Sleep(ctx, retryPause) {
			return ctx.Err()
		}
	}
	return nil
}
