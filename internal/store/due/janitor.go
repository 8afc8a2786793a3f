package due

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

// minPause is the shortest time between two looks of the janitor, however much is about to fall due.
const minPause = PollInterval / 4

// A Chore is what is to be done with the records of a timed index once their time has come.
type Chore struct {
	// Name is that of its loop in logs and metrics.
	Name  string
	Table interface {
		Records() store.Records
		WalkBefore(ctx context.Context, index string, before time.Time, visit func(ids []string) error) error
	}
	Index string
	// Lag is how long after its time a record is left alone.
	Lag time.Duration
	// Handle gets a page of ids, and may return [store.StopWalk]. Other nodes may get them at the
	// same time, and a record may have changed since it was listed. What stays due comes again.
	Handle func(ctx context.Context, ids []string) error
}

// Edit returns a chore that lets apply edit each record that is due.
func Edit[T any](name string, table *store.Table[T], index string, apply func(id string, tx *store.Tx[T])) Chore {
	return Chore{Name: name, Table: table, Index: index, Handle: func(ctx context.Context, ids []string) error {
		return table.Update(ctx, ids, func(i int, tx *store.Tx[T]) {
			if tx.Value != nil {
				apply(ids[i], tx)
			}
		})
	}}
}

// Delete returns a chore that deletes each record at the time by which the index has it.
func Delete[T any](name string, table *store.Table[T], index string, expiresAt func(*T) time.Time) Chore {
	return Edit(name, table, index, func(_ string, tx *store.Tx[T]) {
		if !tx.Now.Before(expiresAt(tx.Value)) {
			tx.Delete()
		}
	})
}

// A Janitor does a node's chores. One look at a store covers all of that store's indexes, so a chore
// with nothing to do costs next to nothing. Each runs by itself, and a long one holds up no other.
type Janitor struct {
	monitor    *run.Monitor
	looking    *run.Loop
	background *run.Group

	mu     sync.Mutex
	chores map[store.Records][]*chore
}

type chore struct {
	Chore
	loop    *run.Loop
	running atomic.Bool
}

// NewJanitor returns a janitor with no chores. The caller must call Close.
func NewJanitor(monitor *run.Monitor) *Janitor {
	return &Janitor{monitor: monitor, looking: monitor.Loop("janitor"), background: run.NewGroup(), chores: map[store.Records][]*chore{}}
}

// Close stops every chore, and waits for those under way.
func (j *Janitor) Close() { j.background.Stop() }

// Add has the chores done from now on.
func (j *Janitor) Add(chores ...Chore) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, c := range chores {
		records := c.Table.Records()
		if j.chores[records] == nil {
			j.background.Go(func(ctx context.Context) { j.watch(ctx, records) })
		}
		j.chores[records] = append(j.chores[records], &chore{Chore: c, loop: j.monitor.Loop(c.Name)})
	}
}

func (j *Janitor) watch(ctx context.Context, records store.Records) {
	for pause := minPause; run.Sleep(ctx, pause); {
		_ = j.looking.Retry(ctx, func(ctx context.Context) (err error) { // fails only when ctx has ended
			pause, err = j.look(ctx, records)
			return err
		})
	}
}

// look starts the chores that have something due, and returns how long to wait for the next.
func (j *Janitor) look(ctx context.Context, records store.Records) (pause time.Duration, err error) {
	j.mu.Lock()
	idle := slices.DeleteFunc(slices.Clone(j.chores[records]), func(c *chore) bool { return c.running.Load() })
	j.mu.Unlock()
	spans := make([]store.Span, len(idle))
	for i, c := range idle {
		spans[i] = store.Span{Index: c.Index, Limit: 1}
	}
	firsts, err := records.Ranges(ctx, spans)
	if err != nil {
		return 0, err
	}
	_, clock, err := records.Load(ctx, nil)
	if err != nil {
		return 0, err
	}

	pause = PollInterval
	for i, c := range idle {
		if len(firsts[i]) == 0 {
			continue
		}
		if wait := store.DueAt(firsts[i][0]).Add(c.Lag).Sub(clock.Now); wait > 0 {
			pause = min(pause, max(wait, minPause))
			continue
		}
		pause = min(pause, PollInterval/2) // the index may have more that is about to fall due
		c.running.Store(true)
		j.background.Go(func(ctx context.Context) { c.do(ctx, clock.Now) })
	}
	return pause, nil
}

func (c *chore) do(ctx context.Context, now time.Time) {
	defer c.running.Store(false)
	c.loop.Note(c.Table.WalkBefore(ctx, c.Index, now.Add(-c.Lag), func(ids []string) error {
		if err := c.Handle(ctx, ids); !errors.Is(err, store.ErrUnreadable) {
			return err
		}
		return nil // the store has logged the record, which is for a newer release to deal with
	}))
}
