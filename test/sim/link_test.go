//go:build unix

package sim

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/test/faults/load"
)

// A harm is something that is wrong with a link or with the broker.
type harm int

const (
	cut           harm = iota // everything fails at once
	stalled                   // everything waits, and goes on when the stall ends
	slow                      // each way takes up to slowest
	losesAnswers              // some requests are carried out, and then fail
	dropsMessages             // of the bus, as are the next two
	repeatsMessages
	delaysMessages // some by up to longestDelay, which reorders them
	losesJobs      // of the broker's queues, as is the next
	repeatsJobs
	kindsOfHarm
)

const (
	usualLatency = 2 * time.Millisecond
	slowest      = 600 * time.Millisecond
	longestDelay = 3 * time.Second
)

var errCut = errors.New("the link is cut")

// A link is the way between a node and the store, the broker or its clients. It outlives the node's processes.
type link struct {
	name string
	dice load.Dice

	mu      sync.Mutex
	harms   [kindsOfHarm]int // how many faults cause each
	changed chan struct{}    // closed and replaced when harms changes
}

func newLink(name string, dice load.Dice) *link {
	return &link{name: name, dice: dice, changed: make(chan struct{})}
}

// inflict adds a harm until undo is called.
func (l *link) inflict(h harm) (undo func()) {
	add := func(n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.harms[h] += n
		close(l.changed)
		l.changed = make(chan struct{})
	}
	add(1)
	return func() { add(-1) }
}

// watch reports whether the link has the harm, and returns a channel that is closed when that may have changed.
func (l *link) watch(h harm) (has bool, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.harms[h] > 0, l.changed
}

func (l *link) has(h harm) bool {
	has, _ := l.watch(h)
	return has
}

// strikes reports whether a harm that hits one thing in three hits this one.
func (l *link) strikes(h harm, what string) bool {
	return l.has(h) && l.dice.Pick(l.name+what+string(rune(h)), 3) == 0
}

// latency differs with what is sent, so that few things happen at the same instant. Go would choose their order.
func (l *link) latency(what string) time.Duration {
	if l.has(slow) {
		return 1 + l.dice.Below(l.name+what, slowest)
	}
	return 1 + l.dice.Below(l.name+what, usualLatency)
}

// cross takes something one way. It is lost if the connection that carries it ends first.
func (l *link) cross(connection context.Context, what string) error {
	for run.Sleep(connection, l.latency(what)) && !l.has(cut) {
		isStalled, changed := l.watch(stalled)
		if !isStalled {
			return nil
		}
		select {
		case <-changed:
		case <-connection.Done():
		}
	}
	return errCut
}

// roundTrip takes a request across the link, has serve carry it out, and brings the answer back. A
// request whose caller has given up travels on, as it would in a socket, until the connection ends.
func roundTrip[T any](ctx, connection context.Context, l *link, what string, serve func() (T, error)) (none T, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var answer T
	done := make(chan error, 1)
	go func() {
		if err := l.cross(connection, what); err != nil {
			done <- err
			return
		}
		var err error
		answer, err = serve()
		if l.cross(connection, what) != nil || l.strikes(losesAnswers, what) {
			err = errCut
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return none, err
		}
		return answer, nil
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
