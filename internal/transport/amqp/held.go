package amqp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/task"
	"github.com/thump/thump/mq"
)

// Tasks that find no room wait in an inbox of their own, so that the cancels which would make room
// are not stuck behind them. Each takes a stamp along: it keeps its due time, and gives way to any
// cancel or replace that came after it.
const (
	heldInbox   = "schedule_held"
	stampHeader = "x-thump-stamp"
)

// canHold is false while a node of format 1 is live, whose records have no stamps.
func (in *Intake) canHold() bool { return in.Tasks.Cluster.Supports(2) }

func (in *Intake) addOrHold(ctx context.Context, run []*request) {
	var noRoom bool
	refuseRun(run, retry(ctx, in.scheduling, func() error {
		err := in.add(ctx, run)
		if noRoom = errors.Is(err, task.ErrNoRoom) && in.canHold(); noRoom {
			return nil
		}
		return err
	}))
	if !noRoom {
		return
	}
	// A replace needs no room if its task is on record, and must not wait while that is sent.
	i := slices.IndexFunc(run, func(r *request) bool { return len(run) > 1 && len(r.specs) == 1 && r.specs[0].Replace })
	if i < 0 {
		_ = in.scheduling.Retry(ctx, func(ctx context.Context) error { return in.hold(ctx, run) })
		return
	}
	for _, part := range [][]*request{run[:i], run[i : i+1], run[i+1:]} {
		in.addOrHold(ctx, part)
	}
}

func refuseRun(run []*request, refusal error) {
	for _, r := range run {
		r.refusal = cmp.Or(r.refusal, refusal)
	}
}

func (in *Intake) hold(ctx context.Context, run []*request) error {
	stamp, err := in.Tasks.Stamps(ctx, max(len(run), codec.MaxBatch))
	if err != nil {
		return err
	}
	var messages []mq.Message
	for _, r := range run {
		if r.refusal != nil {
			continue
		}
		message := r.Message
		delay, _ := propertyDelay(message) // one that is invalid was not used
		message.Headers = map[string]any{stampHeader: int64(stamp), delayHeader: delay.Milliseconds()}
		messages, stamp = append(messages, message), stamp+model.Stamp(len(r.specs))
	}
	if err := in.held.Forward(ctx, messages...); err != nil {
		return err
	}
	in.Metrics.Held.Add(float64(len(messages)))
	return nil
}

// scheduleHeld records the tasks in order, as there is room for them.
func (in *Intake) scheduleHeld(ctx context.Context, messages []mq.Message) []error {
	return inRuns(messages, in.readHeld, func(run []*request) {
		refuseRun(run, retry(ctx, in.holding, func() error { return in.add(ctx, run) }))
	})
}

func (in *Intake) readHeld(message mq.Message) *request {
	r := &request{Message: message}
	number, ours := message.Headers[stampHeader].(int64)
	if !ours {
		r.refusal = model.Invalid.Errorf(`this queue is only for Thump's own messages; publish tasks to the exchange, with the routing key "task"`)
		return r
	}
	stamp := model.Stamp(number)
	r.specs, r.refusal = in.readTasks(message, stamp.Time())
	for i := range r.specs {
		r.specs[i].Stamp, r.specs[i].ReadAt = stamp+model.Stamp(i), stamp.Time()
	}
	return r
}
