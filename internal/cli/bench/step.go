package bench

import (
	"context"
	"sync/atomic"
	"time"
)

// A step is a part of the work that is over once a known number of things have happened.
type step struct {
	name     string
	total    int64
	done     atomic.Int64
	complete chan struct{}
}

func newStep(name string, total int) *step {
	s := &step{name: name, total: int64(total), complete: make(chan struct{})}
	if total == 0 {
		close(s.complete)
	}
	return s
}

// begin returns a new step, which is the one that progress shows from now on.
func (r *run) begin(name string, total int) *step {
	s := newStep(name, total)
	r.step.Store(s)
	return s
}

func (s *step) add(n int) {
	if done := s.done.Add(int64(n)); done >= s.total && done-int64(n) < s.total {
		close(s.complete)
	}
}

func (r *run) await(s *step) error {
	r.step.Store(s)
	select {
	case <-s.complete:
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

func (r *run) report(ctx context.Context, progress Progress) error {
	for sleep(ctx, 250*time.Millisecond) == nil {
		s := r.step.Load()
		progress(s.name, s.done.Load(), s.total)
	}
	return nil
}
