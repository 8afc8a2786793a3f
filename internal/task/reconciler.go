package task

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/task/queue"
)

var errOverdue = errors.New("a task is overdue")

// probe tells loss from backlog. When a task is overdue it sends a message of the lowest priority
// through both queues: whatever is still overdue when that comes out was in neither.
func (t *Tasks) probe(ctx context.Context) error {
	if time.Now().UnixNano() < t.probeAt.Load() {
		return nil
	}
	now, err := t.table.Now(ctx)
	if err != nil {
		return err
	}
	err = t.table.WalkBefore(ctx, dueIndex, now.Add(-run.Timers.TaskOverdue), func([]string) error { return errOverdue })
	if !errors.Is(err, errOverdue) {
		return err
	}
	if err := t.queue.Put(ctx, queue.Item{Body: message{Format: 1, Probe: true, SentAt: now}.encode(), Plain: true}); err != nil {
		return err
	}
	t.probeAt.Store(time.Now().Add(run.Timers.ProbeTimeout).UnixNano())
	return nil
}

func (t *Tasks) receiveProbe(ctx context.Context, m message) error {
	if m.Bulk {
		return t.requeueLost(ctx, m.SentAt)
	}
	// The delay lets other nodes finish what they had prefetched.
	m.Bulk = true
	return t.queue.Put(ctx, queue.Item{Body: m.encode(), Plain: true, Bulk: true, Delay: queue.ShortWait})
}

// requeueLost enqueues the tasks that were overdue when a probe was sent, and still are. If it fails,
// the next probe finds them again.
func (t *Tasks) requeueLost(ctx context.Context, probedAt time.Time) error {
	overdue := probedAt.Add(-run.Timers.TaskOverdue)
	return t.table.WalkBefore(ctx, dueIndex, overdue, func(ids []string) error {
		changes, err := t.change(ctx, ids, func(_ int, r *record, clock store.Clock) (*record, error) {
			if !r.queued() || latest(r.NextAt, r.RequeuedAt).After(overdue) {
				return nil, nil
			}
			next := *r
			next.RequeuedAt = clock.Now
			return &next, nil
		})
		changes = slices.DeleteFunc(changes, func(c change) bool { return c.after == c.before })
		if len(changes) == 0 {
			return skipUnreadable(err)
		}
		t.probeAt.Store(0) // more may follow, as while the broker that has their messages is down
		t.Metrics.Reconciled.Add(float64(len(changes)))
		return t.enqueue(ctx, each(changes, func(c change) *record { return c.after }), changes[0].clock)
	})
}

// skipUnreadable is for a walk whose page has only a record of a newer release, which the store has logged.
func skipUnreadable(err error) error {
	if errors.Is(err, store.ErrUnreadable) {
		return nil
	}
	return err
}

// refill enqueues every task that needs a message.
func (t *Tasks) refill(ctx context.Context) error {
	return t.table.Walk(ctx, dueIndex, func(members []string) error {
		records, clock, err := t.table.Get(ctx, store.IDs(members)...)
		if err != nil {
			return skipUnreadable(err)
		}
		return t.enqueue(ctx, slices.DeleteFunc(records, func(r *record) bool { return !r.queued() }), clock)
	})
}
