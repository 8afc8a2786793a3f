// Package intake is the door for backends that publish over AMQP. It translates their messages,
// and holds no rules of its own.
package intake

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/metrics"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/relay"
	"github.com/thump/thump/internal/stream"
	"github.com/thump/thump/internal/task"
	"github.com/thump/thump/internal/work"
	"github.com/thump/thump/mq"
)

// Config is what the door leads to.
type Config struct {
	MaxData int
	Streams *stream.Streams
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// An Intake takes what backends publish to RabbitMQ.
type Intake struct {
	Config
	tasks     *task.Tasks
	complaint rate.Sometimes
}

// New returns an intake that is ready for Broadcast.
func New(config Config) *Intake {
	return &Intake{Config: config, complaint: rate.Sometimes{Interval: 10 * time.Second}}
}

// Open starts reading the exchange, until the broker is closed.
func (in *Intake) Open(broker *mq.Broker, tasks *task.Tasks) {
	in.tasks = tasks
	broker.Inbox("push", mq.InboxConfig{Keys: []string{"push"}, Handle: in.publish})
	broker.Inbox("schedule", mq.InboxConfig{Keys: []string{"task", "cancel"}, Handle: in.schedule})
}

// Broadcast takes a message that a backend sent straight to every node.
func (in *Intake) Broadcast(id string, body []byte) {
	pushes, _, err := push.Parser{MaxData: in.MaxData, DefaultID: id}.Pushes(body)
	if err != nil {
		in.Refuse("broadcast", err)
		return
	}
	for _, p := range pushes {
		in.Streams.Receive(relay.Message{Kind: relay.Push, Target: p.Target, Entry: push.Entry{Body: p.Body()}})
	}
}

// Refuse counts an invalid message, and now and then logs one.
func (in *Intake) Refuse(source string, reason error) {
	in.Metrics.Invalid.WithLabelValues(source).Inc()
	in.complaint.Do(func() { in.Log.Warn("invalid AMQP message", "source", source, "error", reason) })
}

func (in *Intake) refuseAll(source string, reasons []error) []error {
	for _, reason := range reasons {
		if reason != nil {
			in.Refuse(source, reason)
		}
	}
	return reasons
}

func (in *Intake) parser(letter mq.Letter) push.Parser {
	return push.Parser{MaxData: in.MaxData, DefaultID: letter.ID}
}

func (in *Intake) publish(ctx context.Context, letters []mq.Letter) []error {
	refusals := make([]error, len(letters))
	var all []push.Push
	for i, letter := range letters {
		var pushes []push.Push
		if pushes, _, refusals[i] = in.parser(letter).Pushes(letter.Body); refusals[i] == nil {
			all = append(all, pushes...)
		}
	}
	for pushes := range slices.Chunk(all, push.MaxBatch) {
		_ = work.Persist(ctx, func() error {
			_, err := in.Streams.Publish(ctx, pushes...)
			// Trying again could outlast the five minutes in which a repeat is known as one.
			if errors.Is(err, stream.ErrUnannounced) {
				return nil
			}
			return err
		})
	}
	return in.refuseAll("push", refusals)
}

// insist waits out an outage, and returns only a refusal. If ctx ends, the letters go back anyway.
func insist(ctx context.Context, try func() error) (refusal error) {
	_ = work.Persist(ctx, func() error {
		err := try()
		if err != nil && push.CodeOf(err) == push.Unavailable {
			return err
		}
		refusal = err
		return nil
	})
	return refusal
}

// schedule keeps tasks and cancels in order, and adds the tasks between two cancels together.
func (in *Intake) schedule(ctx context.Context, letters []mq.Letter) []error {
	refusals := make([]error, len(letters))
	var orders []push.Order
	var origins []int // the letter of each order
	flush := func() {
		if len(orders) == 0 {
			return
		}
		var outcomes []task.Outcome
		_ = insist(ctx, func() (err error) {
			outcomes, err = in.tasks.Add(ctx, orders)
			return err
		})
		for n, outcome := range outcomes {
			refusals[origins[n]] = cmp.Or(refusals[origins[n]], outcome.Refusal)
		}
		orders, origins = nil, nil
	}

	for i, letter := range letters {
		if letter.Key == "cancel" {
			flush()
			refusals[i] = in.cancel(ctx, letter)
			continue
		}
		more, err := readOrders(in.parser(letter), letter, time.Now())
		if err == nil && len(more) > 1 {
			flush()
			err = insist(ctx, func() error { return in.tasks.Check(ctx, more) })
		}
		if refusals[i] = err; err == nil {
			orders, origins = append(orders, more...), append(origins, slices.Repeat([]int{i}, len(more))...)
		}
	}
	flush()
	return in.refuseAll("task", refusals)
}

func (in *Intake) cancel(ctx context.Context, letter mq.Letter) error {
	o := push.ParseObject(letter.Body)
	o.Only("id")
	id := cmp.Or(o.Key("id"), letter.ID)
	if o.Check(push.CheckName("id", id)); o.Err() != nil {
		return o.Err()
	}
	return insist(ctx, func() error {
		_, err := in.tasks.Cancel(ctx, id)
		return err
	})
}
