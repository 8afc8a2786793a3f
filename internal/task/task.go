// Package task gives a task its life: it is recorded, waits, is sent until a client acknowledges
// it, and ends done, dead or cancelled. The record is the truth and the queue is the clock, and
// either can restore the other. The package knows nothing of HTTP, AMQP or sockets.
package task

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/thump/thump/internal/batch"
	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/metrics"
	"github.com/thump/thump/internal/presence"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/relay"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/stream"
	"github.com/thump/thump/internal/work"
	"github.com/thump/thump/mq"
)

// workers is also the prefetch, and so the most that a task of high priority waits behind.
const workers = 64

// Config is what tasks work with.
type Config struct {
	Rules
	// MaxTasks is how many tasks may be unfinished.
	MaxTasks int
	// QueueInMemory says that the queue starts empty, and cannot outlast the records.
	QueueInMemory bool

	Records  store.Records
	Broker   *mq.Broker
	Relay    *relay.Relay
	Streams  *stream.Streams
	Presence *presence.Tracker
	Outbox   *events.Outbox
	Metrics  *metrics.Metrics
}

// Tasks is the tasks of the whole cluster, and this node's workers on them.
type Tasks struct {
	Config
	table   *store.Table[record]
	core    *store.Table[struct{}]
	queue   *mq.Queue
	crew    *work.Crew
	counts  atomic.Pointer[map[push.State]int] // a moment old
	probeAt atomic.Int64                       // in Unix nanoseconds, when the next probe may be sent
}

// New starts the workers and the reconciler. Close the broker first, and then call Close.
func New(config Config) *Tasks {
	t := &Tasks{
		Config: config,
		table:  store.NewTable(config.Records, "task", entries),
		core:   store.NewTable(config.Records, "core", coreEntries),
		crew:   work.NewCrew(),
	}
	opened := make(chan struct{})
	defer close(opened)
	t.queue = config.Broker.Queue("tasks", mq.QueueConfig{
		RetryInterval: config.RetryInterval,
		Workers:       workers,
		Handle: func(ctx context.Context, d mq.Delivery) error {
			<-opened
			return t.handle(ctx, d)
		},
	})
	t.counts.Store(new(map[push.State]int))
	t.crew.Every(time.Second, nil, t.probe)
	t.crew.Every(time.Second, nil, t.expire)
	t.crew.Every(2*time.Second, nil, func(ctx context.Context) error {
		_, err := t.Count(ctx)
		return err
	})
	if t.QueueInMemory {
		t.crew.Go(func(ctx context.Context) { _ = t.refill(ctx) }) // what it misses, the reconciler finds
	}
	return t
}

// Close stops the reconciler.
func (t *Tasks) Close() { t.crew.Stop() }

// A change is what a transition did to one task.
type change struct {
	before, after *record // the same if nothing changed
	clock         store.Clock
	err           error // the transition's refusal
}

func (c change) finished() bool {
	return c.after != c.before && c.after.State.Final() && (c.before == nil || c.before.State != c.after.State)
}

// reissued reports whether the task needs a new message.
func (c change) reissued() bool {
	return c.after != c.before && (c.before == nil || c.before.Generation != c.after.Generation)
}

// withdrawn reports whether a task that clients may be showing has ended for them.
func (c change) withdrawn() bool {
	return c.before.visible() && c.before.State == push.Pending && c.before.Ack &&
		(c.after.Revision != c.before.Revision || c.after.State == push.Done || c.after.State == push.Cancelled)
}

var finishEvents = map[push.State]events.Type{push.Done: events.TaskDone, push.Dead: events.TaskDead}

// change runs a transition on each task, and stores the outcome together with its event.
func (t *Tasks) change(ctx context.Context, ids []string, transition func(i int, r *record, clock store.Clock) (*record, error)) ([]change, error) {
	changes := make([]change, len(ids))
	err := t.table.Update(ctx, ids, func(i int, tx *store.Tx[record]) {
		next, err := transition(i, tx.Value, tx.Clock)
		changes[i] = change{before: tx.Value, after: tx.Value, clock: tx.Clock, err: err}
		if next == nil {
			return
		}
		tx.Put(*next)
		changes[i].after = next
		if event, ok := finishEvents[next.State]; ok && changes[i].finished() && t.Outbox.Wanted(event) {
			tx.Also(t.Outbox.Add(event, tx.Now, next.AppendJSON(nil)))
		}
	})
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		if c.finished() {
			t.Metrics.Finished.WithLabelValues(string(c.after.State)).Inc()
			t.Outbox.Nudge()
		}
	}
	return changes, nil
}

// changeOne is change for one task. A refusal is its error too.
func (t *Tasks) changeOne(ctx context.Context, id string, transition func(r *record, clock store.Clock) (*record, error)) (change, error) {
	changes, err := t.change(ctx, []string{id}, func(_ int, r *record, clock store.Clock) (*record, error) { return transition(r, clock) })
	if err != nil {
		return change{}, err
	}
	return changes[0], changes[0].err
}

// followUp tells clients of the tasks that have ended for them, and enqueues those that need a
// message. Neither can fail the change: the first is best effort, and the reconciler mends the second.
func (t *Tasks) followUp(ctx context.Context, changes ...change) {
	var notices []relay.Message
	var jobs []mq.Job
	for _, c := range changes {
		if c.withdrawn() {
			state := push.Cancelled
			if c.after.State == push.Done {
				state = push.Done
			}
			frame := push.Frame("task_end").String("id", c.before.ID).Int("revision", c.before.Revision).String("state", string(state))
			notices = append(notices, relay.Message{Kind: relay.Notice, Target: c.before.Target, Entry: push.Entry{Body: frame.End()}})
		}
		if c.reissued() {
			jobs = append(jobs, t.job(c.after, c.clock))
		}
	}
	_ = t.Relay.Send(ctx, notices...)
	_ = t.put(ctx, jobs...)
}

// job leaves the data out of a message that will never have a record to restore.
func (t *Tasks) job(r *record, clock store.Clock) mq.Job {
	slim := *r
	if t.QueueInMemory {
		slim.Data = "null"
	}
	return slim.job(clock)
}

func (t *Tasks) put(ctx context.Context, jobs ...mq.Job) error {
	if len(jobs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, batch.Timeout)
	defer cancel()
	return t.queue.Put(ctx, jobs...)
}
