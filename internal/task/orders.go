package task

import (
	"context"
	"fmt"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
)

// An Outcome is what became of an order.
type Outcome struct {
	push.Task
	// Duplicate says that the id was on record, and nothing changed.
	Duplicate bool
	// Refusal says why there is no task.
	Refusal error
}

// Check refuses a batch in which an id belongs to another target, before any of it is added.
func (t *Tasks) Check(ctx context.Context, orders []push.Order) error {
	var ids []string
	targets := map[string]push.Target{}
	for _, o := range orders {
		if o.Key != "" {
			ids = append(ids, o.ID)
		}
	}
	records, _, err := t.table.Get(ctx, ids...)
	for _, r := range records {
		if r.visible() {
			targets[r.ID] = r.Target
		}
	}
	for i, o := range orders {
		if target, ok := targets[o.ID]; ok && target != o.Target {
			return push.InItem(i, errOtherTarget(o.ID))
		}
		targets[o.ID] = o.Target
	}
	return err
}

// Add records the orders in turn, and returns an outcome for each. After an error, any may be recorded.
func (t *Tasks) Add(ctx context.Context, orders []push.Order) ([]Outcome, error) {
	if counts := t.Counted(); counts[push.Scheduled]+counts[push.Pending] >= t.MaxTasks {
		return nil, fmt.Errorf("%d tasks are unfinished, which is the limit (--max-tasks); wait for some to end, or cancel them", t.MaxTasks)
	}
	core, err := t.coreAmong(ctx, orders)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(orders))
	for i, o := range orders {
		ids[i] = o.ID
	}
	changes, err := t.change(ctx, ids, func(i int, r *record, clock store.Clock) (*record, error) {
		return t.add(r, orders[i], core[orders[i].Target], clock.Now)
	})
	if err != nil {
		return nil, err
	}
	t.followUp(ctx, changes...)

	outcomes := make([]Outcome, len(orders))
	for i, c := range changes {
		outcomes[i] = Outcome{Task: c.after.Task, Duplicate: c.after == c.before, Refusal: c.err}
	}
	return outcomes, nil
}

// Cancel ends a task that has not been delivered.
func (t *Tasks) Cancel(ctx context.Context, id string) (push.Task, error) {
	return t.command(ctx, id, func(r *record, clock store.Clock) (*record, error) { return t.cancel(r, id, clock.Now) })
}

// Retry runs a dead task again.
func (t *Tasks) Retry(ctx context.Context, id string) (push.Task, error) {
	return t.command(ctx, id, func(r *record, clock store.Clock) (*record, error) { return t.retry(r, id, clock.Now) })
}

func (t *Tasks) command(ctx context.Context, id string, transition func(*record, store.Clock) (*record, error)) (push.Task, error) {
	c, err := t.changeOne(ctx, id, transition)
	if err != nil {
		return push.Task{}, err
	}
	t.followUp(ctx, c)
	return c.after.Task, nil
}
