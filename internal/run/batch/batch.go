// Package batch packs concurrent calls into one round trip. It adds no wait: a call that finds
// nothing under way runs at once, and the calls that arrive meanwhile go together next.
package batch

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Timeout is the longest that a call waits and runs, so that a caller can answer within five seconds.
const Timeout = 4 * time.Second

// A flush stops taking calls once it holds this many items or bytes.
const (
	fullItems = 1000
	fullBytes = 1 << 20
)

var errOverloaded = fmt.Errorf("more calls wait than can be served: %w", context.DeadlineExceeded)

// A Group runs Flush on the items of many calls, one flush at a time and in order of arrival.
// It has no goroutine: each flush is run by whichever of its callers has the most time left.
type Group[In, Out any] struct {
	// Flush returns a result for each item, or none at all. It must obey its context's deadline.
	Flush func(context.Context, []In) ([]Out, error)
	// Size returns an item's size in bytes. It may be nil if all items are small.
	Size func(In) int
	// Yield lets goroutines that are ready to run go first, so that their calls join the flush. A
	// Flush that never blocks would otherwise serve a busy core one call at a time.
	Yield bool

	mu       sync.Mutex
	busy     bool // a flush is under way, or about to be
	queue    []*call[In, Out]
	queued   load          // of the calls in the queue that have not ended
	lastTook time.Duration // the flush before
}

// A load is an amount of work.
type load struct{ items, bytes int }

func (l load) plus(other load) load  { return load{l.items + other.items, l.bytes + other.bytes} }
func (l load) minus(other load) load { return load{l.items - other.items, l.bytes - other.bytes} }
func (l load) full() bool            { return l.items >= fullItems || l.bytes >= fullBytes }

type call[In, Out any] struct {
	load
	deadline time.Time
	// wake brings the flush that this call is to run, or nil when the call has ended.
	wake chan *flush[In, Out]

	// Under Group.mu.
	in    []In // nil once a flush has taken them, or the call has ended
	ended bool
	out   []Out
	err   error
}

type flush[In, Out any] struct {
	calls []*call[In, Out]
	items []In
}

// Do returns the results for items, which stay together and in order.
//
// After an error they may or may not have been flushed, and a flush that serves other calls too may
// still be at work on copies of them, so what they point to must not be changed. That flush ends
// before the flush of any later call begins.
func (g *Group[In, Out]) Do(ctx context.Context, items ...In) ([]Out, error) {
	if err := ctx.Err(); err != nil || len(items) == 0 {
		return nil, err
	}
	c := &call[In, Out]{in: items, load: g.measure(items), deadline: time.Now().Add(Timeout), wake: make(chan *flush[In, Out], 1)}
	if own, ok := ctx.Deadline(); ok && own.Before(c.deadline) {
		c.deadline = own
	}
	g.enqueue(c)
	if f := g.await(ctx, c); f != nil {
		g.run(ctx, f, c.deadline)
	}
	return c.out, c.err
}

func (g *Group[In, Out]) measure(items []In) load {
	l := load{items: len(items)}
	if g.Size != nil {
		for _, item := range items {
			l.bytes += g.Size(item)
		}
	}
	return l
}

func (g *Group[In, Out]) enqueue(c *call[In, Out]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queue, g.queued = append(g.queue, c), g.queued.plus(c.load)
	if g.busy {
		return
	}
	g.busy = true
	if g.Yield {
		g.mu.Unlock()
		runtime.Gosched()
		g.mu.Lock()
	}
	g.startNextLocked()
}

// await returns the flush that the call is to run, or nil when the call has ended.
func (g *Group[In, Out]) await(ctx context.Context, c *call[In, Out]) *flush[In, Out] {
	if len(c.wake) > 0 {
		return <-c.wake
	}
	if !hasDeadline(ctx, c.deadline) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, c.deadline)
		defer cancel()
	}
	select {
	case f := <-c.wake:
		return f
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(c.wake) == 0 {
		g.endLocked(c, nil, ctx.Err())
	}
	return <-c.wake
}

func hasDeadline(ctx context.Context, deadline time.Time) bool {
	own, _ := ctx.Deadline()
	return own.Equal(deadline)
}

// endLocked gives a call its result, unless it has one. If it is in the queue, the next flush drops it.
func (g *Group[In, Out]) endLocked(c *call[In, Out], out []Out, err error) {
	if c.ended {
		return
	}
	if c.in != nil {
		g.queued = g.queued.minus(c.load)
	}
	c.in, c.ended, c.out, c.err = nil, true, out, err
	c.wake <- nil
}

// startNextLocked takes a flush from the front of the queue, and wakes the call that is to run it.
func (g *Group[In, Out]) startNextLocked() {
	// Under overload the front of the queue is always about to time out. Serving it would do all
	// the work and fail every call, so it is refused while the rest fills a flush.
	tooLate := time.Now().Add(2 * g.lastTook)
	var calls []*call[In, Out]
	var taken load
	for len(g.queue) > 0 && !taken.full() {
		c := g.queue[0]
		g.queue[0], g.queue = nil, g.queue[1:]
		if c.deadline.Before(tooLate) && g.queued.minus(c.load).full() {
			g.endLocked(c, nil, errOverloaded)
		}
		if !c.ended {
			calls, taken, g.queued = append(calls, c), taken.plus(c.load), g.queued.minus(c.load)
		}
	}
	g.busy = len(calls) > 0
	if g.busy {
		runner := slices.MaxFunc(calls, func(a, b *call[In, Out]) int { return a.deadline.Compare(b.deadline) })
		runner.wake <- newFlush(calls, taken.items)
	}
}

func newFlush[In, Out any](calls []*call[In, Out], items int) *flush[In, Out] {
	f := &flush[In, Out]{calls: calls}
	if len(calls) == 1 {
		f.items, calls[0].in = calls[0].in, nil
		return f
	}
	f.items = make([]In, 0, items)
	for _, c := range calls {
		f.items, c.in = append(f.items, c.in...), nil
	}
	return f
}

func (g *Group[In, Out]) run(ctx context.Context, f *flush[In, Out], deadline time.Time) {
	// A flush that serves others too goes on even if its caller loses interest. One that serves
	// only its caller needs no timer beside the caller's.
	if len(f.calls) > 1 || !hasDeadline(ctx, deadline) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.Background(), deadline)
		defer cancel()
	}
	began := time.Now()
	// Deferred, so that a Flush that panics does not stop the group.
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.lastTook = time.Since(began)
		g.startNextLocked()
	}()
	out, err := g.Flush(ctx, f.items)

	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range f.calls {
		var own []Out
		if err == nil && out != nil {
			own, out = out[:c.items:c.items], out[c.items:]
		}
		g.endLocked(c, own, err)
	}
}
