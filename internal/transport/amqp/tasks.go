package amqp

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/mq"
)

// A request is a message that has been read. Unless it is refused, it has specs or cancels.
type request struct {
	mq.Message
	specs   []model.TaskSpec
	cancels []model.Cancel
	batch   bool
	refusal error
}

func (r *request) refuse(item int, reason error) {
	if reason != nil && r.batch {
		reason = model.InItem(item, reason)
	}
	r.refusal = cmp.Or(r.refusal, reason)
}

// alone reports whether the request may be refused whole, and so cannot share a call with others.
func (r *request) alone() bool {
	return len(r.specs) > 1 || len(r.specs) == 1 && r.specs[0].Users != nil
}

// schedule keeps tasks and cancels in order, but for tasks that must wait for room.
func (in *Intake) schedule(ctx context.Context, messages []mq.Message) []error {
	return inRuns(messages, in.read, func(run []*request) {
		if run[0].Key == "cancel" {
			in.cancel(ctx, run)
		} else {
			in.addOrHold(ctx, run)
		}
	})
}

func (in *Intake) read(message mq.Message) *request {
	r := &request{Message: message}
	if message.Key == "cancel" {
		r.cancels, r.batch, r.refusal = in.parser(message.ID).Cancels(message.Body)
	} else {
		r.specs, r.refusal = in.readTasks(message, time.Now())
	}
	return r
}

// inRuns gives do the valid messages in order, in runs that one call can serve, and returns the refusal of each.
func inRuns(messages []mq.Message, read func(mq.Message) *request, do func(run []*request)) []error {
	var all []*request
	var runs [][]*request
	var last *request
	for _, message := range messages {
		r := read(message)
		all = append(all, r)
		if r.refusal != nil {
			continue
		}
		if last == nil || last.Key != r.Key || last.alone() || r.alone() {
			runs = append(runs, nil)
		}
		runs[len(runs)-1], last = append(runs[len(runs)-1], r), r
	}
	for _, run := range runs {
		do(run)
	}
	refusals := make([]error, len(all))
	for i, r := range all {
		refusals[i] = r.refusal
	}
	return refusals
}

// add records the tasks of a run. Its error is for an outage, or wraps task.ErrNoRoom.
func (in *Intake) add(ctx context.Context, run []*request) error {
	var specs []model.TaskSpec
	var origins []*request
	for _, r := range run {
		r.refusal = retry(ctx, in.scheduling, func() error { return in.check(ctx, r) })
		for i := 0; r.refusal == nil && i < len(r.specs); i++ {
			specs, origins = append(specs, r.specs[i]), append(origins, r)
		}
	}
	if len(specs) == 0 {
		return nil
	}
	if specs[0].Users != nil {
		return in.Tasks.AddForUsers(ctx, specs[0])
	}
	results, err := in.Tasks.Add(ctx, specs)
	for i, result := range results {
		origins[i].refusal = cmp.Or(origins[i].refusal, result.Refusal)
	}
	return err
}

func (in *Intake) check(ctx context.Context, r *request) error {
	if err := in.Tasks.Require(ctx, r.specs...); err != nil || len(r.specs) < 2 {
		return err
	}
	return in.Tasks.Check(ctx, r.specs)
}

func (in *Intake) cancel(ctx context.Context, run []*request) {
	type origin struct {
		request *request
		item    int
	}
	var ids []string
	var origins []origin
	for _, r := range run {
		for i, c := range r.cancels {
			if c.Group == "" {
				ids, origins = append(ids, c.ID), append(origins, origin{r, i})
				continue
			}
			r.refuse(i, retry(ctx, in.scheduling, func() error { return in.Tasks.CancelGroup(ctx, c, nil) }))
		}
	}
	for ids := range slices.Chunk(ids, codec.MaxBatch) {
		var refusals []error
		_ = in.scheduling.Retry(ctx, func(ctx context.Context) (err error) {
			refusals, err = in.Tasks.CancelAll(ctx, ids)
			return err
		})
		// A task that is not on record may be waiting for room, and is then cancelled all the same.
		mayBeHeld := sync.OnceValue(func() bool { return in.canHold() && !in.Tasks.HasRoom(ctx) })
		for i, refusal := range refusals {
			if model.CodeOf(refusal) != model.NotFound || !mayBeHeld() {
				origins[i].request.refuse(origins[i].item, refusal)
			}
		}
		origins = origins[len(ids):]
	}
}
