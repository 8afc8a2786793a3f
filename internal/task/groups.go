package task

import (
	"context"
	"errors"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/job"
	"github.com/thump/thump/internal/task/group"
)

const (
	// settleTime is how long after a cancel a post may still be stored that began without seeing it.
	settleTime = 2 * batch.Timeout
	// firstSweep is how many of a group's tasks are cancelled before the answer.
	firstSweep = 200
)

func (r *record) group() string {
	if r == nil {
		return ""
	}
	return r.Group
}

func (r *record) coveredBy(cancels group.Cancels) bool {
	return r.exists() && cancels.Cover(r.Group, r.Target, r.Stamp)
}

// cancelsOf returns the cancels of the tasks' groups.
func (t *Tasks) cancelsOf(ctx context.Context, ids ...string) (group.Cancels, error) {
	names := make([]string, len(ids))
	if err := t.eachRecord(ctx, ids, func(i int, r *record) { names[i] = r.group() }); err != nil {
		return nil, err
	}
	return t.groups.Read(ctx, names...)
}

// cancelCovered cancels a task if its group's cancel covers it, and it can be.
func (rules Rules) cancelCovered(r *record, cancels group.Cancels, now time.Time) *record {
	if !r.coveredBy(cancels) {
		return nil
	}
	next, _ := rules.cancel(r, r.ID, now)
	return next
}

// A GroupCount is how many of a group's tasks are in each state, and how many were skipped.
type GroupCount struct {
	States  map[model.State]int
	Skipped int
}

// CountGroup counts the group's tasks that are within the scope.
func (t *Tasks) CountGroup(ctx context.Context, name string, scope model.Scope) (count GroupCount, err error) {
	indexes := each(model.States, func(state model.State) string { return groupIndex(state, name) })
	counts, err := t.Records.Counts(ctx, append(indexes, skipIndex(name)))
	if err != nil {
		return count, err
	}
	if scope.Allows(model.Me) {
		count.Skipped = counts[len(indexes)]
	}
	count.States = map[model.State]int{}
	total := count.Skipped
	for i, state := range model.States {
		if scope != nil && counts[i] > 0 {
			if counts[i], err = t.countWithin(ctx, indexes[i], scope); err != nil {
				return count, err
			}
		}
		count.States[state], total = counts[i], total+counts[i]
	}
	if total == 0 {
		return count, model.NotFound.Errorf("no task of the group %q is on record; a finished one is removed after --task-retention", model.Excerpt(name))
	}
	return count, nil
}

func (t *Tasks) countWithin(ctx context.Context, index string, scope model.Scope) (count int, err error) {
	for after := ""; ; {
		members, err := t.table.Range(ctx, index, after, 5*maxPage)
		if len(members) == 0 {
			return count, err
		}
		for _, member := range members {
			if _, channel := store.Split(member); scope.Allows(channel) {
				count++
			}
		}
		after = members[len(members)-1]
	}
}

// CancelGroup stops the group's tasks within the scope with one write, which workers read before
// each attempt. It cancels the first of the records, and leaves the rest to a job.
func (t *Tasks) CancelGroup(ctx context.Context, c model.Cancel, scope model.Scope) error {
	stamp, err := t.Stamps(ctx, 1)
	if err != nil {
		return err
	}
	now := stamp.Time()
	s := sweep{Group: c.Group, SettledAt: now.Add(settleTime)}
	also := t.jobs.Insert(model.NewID(), job.Job[bulkJob]{State: bulkJob{Sweep: &s}, RunAt: now})
	if err := t.groups.Cancel(ctx, c.Group, scope, stamp+model.Stamp(c.Close), also); err != nil {
		return err
	}
	if done, _ := t.sweepSome(ctx, &s, firstSweep); !done { // what fails here, the job does
		t.jobs.Wake()
	}
	return nil
}

func (t *Tasks) expireGroups(ctx context.Context) error {
	return errors.Join(t.groups.Expire(ctx), t.skips.Sweep(ctx, skipExpiryIndex, func(_ string, tx *store.Tx[skip]) { tx.Delete() }, nil))
}
