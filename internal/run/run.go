// Package run is what every part of a node needs in order to run in the background: goroutines with
// an owner, loops that retry, outages that are logged once, timers and metrics. It knows nothing of
// what the work is.
package run

import (
	"context"
	"sync"
	"time"
)

// A Group is a set of goroutines that are stopped and joined together.
type Group struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.RWMutex // orders Go before Stop
	running sync.WaitGroup
}

// NewGroup returns a group with no goroutines yet.
func NewGroup() *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel}
}

// Go runs job in a goroutine, with a context that ends at Stop. After Stop it does nothing.
func (g *Group) Go(job func(context.Context)) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.ctx.Err() == nil {
		g.running.Go(func() { job(g.ctx) })
	}
}

// Every runs round at once, and again whenever the interval has passed or wake, which may be nil,
// is notified. A round that fails is retried as by [Loop.Retry].
func (g *Group) Every(loop *Loop, interval time.Duration, wake Signal, round func(context.Context) error) {
	g.Go(func(ctx context.Context) {
		for ctx.Err() == nil {
			_ = loop.Retry(ctx, round) // fails only when ctx has ended
			select {
			case <-ctx.Done():
			case <-wake:
			case <-time.After(interval):
			}
		}
	})
}

// Stop ends the goroutines' context and waits for them.
func (g *Group) Stop() { g.StopAfter(func() {}) }

// StopAfter is Stop for goroutines that wait on more than their context. It calls release before it waits.
func (g *Group) StopAfter(release func()) {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	release()
	g.running.Wait()
}

// A Signal wakes one goroutine. Many notifications before it wakes count as one.
type Signal chan struct{}

// NewSignal returns a signal that has not been notified.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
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
