// Package job runs work that is kept in the store, a step at a time and on any node. A node claims
// a job for one step. If it dies the claim runs out and another repeats the step, so steps must
// bear that. The package does not know what the work is.
package job

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

const (
	// claimTime is how long a node is left alone with a step, and so the pause after one that failed.
	claimTime    = 5 * time.Second
	pollInterval = time.Second
	// maxSilence is the longest time between two answers of the store that is not an outage.
	maxSilence = 2 * pollInterval
	// idlePause follows a round that found jobs due, unless a step ends sooner.
	idlePause = 100 * time.Millisecond
)

// A Job is the state of some work, and when its next step is due. Putting a new Job in the place
// of one ends its claim.
type Job[T any] struct {
	State T         `json:"state"`
	RunAt time.Time `json:"run_at"`
	Claim string    `json:"claim,omitempty"`
}

// An Outcome is what a step makes of its job.
type Outcome[T any] struct {
	// Next is nil once the work is done.
	Next *Job[T]
	// Also is stored together with it.
	Also []store.Op
}

// Config describes one kind of job.
type Config[T any] struct {
	// Name is that of the table.
	Name    string
	Records store.Records
	// Indexes is as in [store.Schema].
	Indexes func(id string, state *T) []store.IndexEntry
	// Step does a little of the work. now is the store's time.
	Step func(ctx context.Context, id string, state T, now time.Time) (Outcome[T], error)
	// Workers is how many steps a node takes at once.
	Workers int
	Loop    *run.Loop
}

// A Runner is a table of jobs, and this node's part in running them.
type Runner[T any] struct {
	*store.Table[Job[T]]
	config Config[T]
	index  string
	wake   run.Signal
	busy   chan struct{} // has an item for each worker that is taken; only Run adds to it
	steps  sync.WaitGroup

	lastContact time.Time // with the store; owned by Run
	upSince     atomic.Pointer[time.Time]
}

// New returns a runner that has yet to [Runner.Run].
func New[T any](config Config[T]) *Runner[T] {
	r := &Runner[T]{config: config, index: config.Name + "-due", wake: run.NewSignal(), busy: make(chan struct{}, config.Workers)}
	r.Table = store.NewTable(config.Records, store.Schema[Job[T]]{
		Name: config.Name, Versions: store.NewInFormat2,
		Indexes: func(id string, j *Job[T]) []store.IndexEntry {
			return append(config.Indexes(id, &j.State), store.Timed(r.index, j.RunAt, id))
		},
	})
	return r
}

// Wake has this node look for jobs now, rather than within a second.
func (r *Runner[T]) Wake() { r.wake.Notify() }

// Uptime tells a step for how long this node has been looking for jobs without an outage.
func (r *Runner[T]) Uptime() time.Duration { return time.Since(*r.upSince.Load()) }

func (r *Runner[T]) noteContact() {
	now := time.Now()
	if now.Sub(r.lastContact) > maxSilence {
		r.upSince.Store(&now)
	}
	r.lastContact = now
}

// Run takes steps until ctx ends.
func (r *Runner[T]) Run(ctx context.Context) {
	defer r.steps.Wait()
	for ctx.Err() == nil {
		pause, err := r.round(ctx)
		if err != nil {
			r.config.Loop.Note(err)
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(pause):
		}
	}
}

// round starts one step of each job that is due, and returns how long to wait for the next.
func (r *Runner[T]) round(ctx context.Context) (pause time.Duration, err error) {
	first, err := r.Range(ctx, r.index, "", 1)
	if err != nil {
		return pollInterval, err
	}
	r.noteContact()
	if len(first) == 0 {
		return pollInterval, nil
	}
	now, err := r.Now(ctx)
	if err != nil {
		return pollInterval, err
	}
	if wait := time.UnixMilli(store.Rank(first[0])).Sub(now); wait > 0 {
		return min(wait, pollInterval), nil
	}
	err = r.WalkBefore(ctx, r.index, now, func(ids []string) error {
		for len(ids) > 0 {
			count := r.takeWorkers(len(ids))
			claimed, err := r.claim(ctx, ids[:count])
			r.freeWorkers(count - len(claimed))
			if err != nil && !errors.Is(err, store.ErrUnreadable) {
				return err
			}
			r.noteContact()
			for _, c := range claimed {
				r.start(ctx, c)
			}
			ids = ids[count:]
		}
		return nil
	})
	return idlePause, err
}

// takeWorkers waits for one worker, and takes as many more as are free, up to most in all.
func (r *Runner[T]) takeWorkers(most int) int {
	r.busy <- struct{}{}
	count := 1 + min(most-1, cap(r.busy)-len(r.busy))
	for range count - 1 {
		r.busy <- struct{}{}
	}
	return count
}

func (r *Runner[T]) freeWorkers(count int) {
	for range count {
		<-r.busy
	}
}

// start takes a step beside the others, so that a slow one holds up only its own worker.
func (r *Runner[T]) start(ctx context.Context, c claim[T]) {
	r.steps.Go(func() {
		r.config.Loop.Note(r.step(ctx, c))
		r.freeWorkers(1)
		r.Wake()
	})
}

type claim[T any] struct {
	id, token string
	state     T
	now       time.Time
}

func (r *Runner[T]) claim(ctx context.Context, ids []string) ([]claim[T], error) {
	claims := make([]claim[T], len(ids))
	err := r.Update(ctx, ids, func(i int, tx *store.Tx[Job[T]]) {
		claims[i] = claim[T]{}
		if tx.Value != nil && !tx.Now.Before(tx.Value.RunAt) {
			claims[i] = claim[T]{id: ids[i], token: model.NewID(), state: tx.Value.State, now: tx.Now}
			tx.Put(Job[T]{State: tx.Value.State, RunAt: tx.Now.Add(claimTime), Claim: claims[i].token})
		}
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(claims, func(c claim[T]) bool { return c.token == "" }), nil
}

func (r *Runner[T]) step(ctx context.Context, c claim[T]) error {
	outcome, err := r.config.Step(ctx, c.id, c.state, c.now)
	if err != nil {
		return err
	}
	return r.Edit(ctx, c.id, func(tx *store.Tx[Job[T]]) {
		if tx.Value == nil || tx.Value.Claim != c.token {
			return
		}
		if outcome.Next != nil {
			tx.Put(*outcome.Next)
		} else {
			tx.Delete()
		}
		tx.Also(outcome.Also)
	})
}
