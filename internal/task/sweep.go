package task

import (
	"context"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/job"
)

// A sweep cancels the records of a group that has been cancelled. It passes over them once more
// after SettledAt, for any that were being posted.
type sweep struct {
	Group     string    `json:"group"`
	SettledAt time.Time `json:"settled_at"`
	Last      bool      `json:"last,omitempty"` // this pass began after SettledAt
	// State counts through sweptStates, and After is the place in that state's index.
	State int    `json:"state,omitempty"`
	After string `json:"after,omitempty"`
}

// sweptStates are in the order of a task's life, so that none slips past a sweep.
var sweptStates = []model.State{model.Scheduled, model.Pending, model.Dead}

func (t *Tasks) stepSweep(ctx context.Context, s sweep, now time.Time) (outcome job.Outcome[bulkJob], err error) {
	done, err := t.sweepSome(ctx, &s, maxPage/2)
	switch {
	case err != nil, done && s.Last:
		return outcome, err
	case done:
		s, now = sweep{Group: s.Group, SettledAt: s.SettledAt, Last: true}, latest(now, s.SettledAt)
	}
	outcome.Next = &job.Job[bulkJob]{State: bulkJob{Sweep: &s}, RunAt: now}
	return outcome, nil
}

// sweepSome moves the sweep on by up to limit tasks, and reports whether it has ended its pass.
func (t *Tasks) sweepSome(ctx context.Context, s *sweep, limit int) (done bool, err error) {
	cancels, err := t.groups.Read(ctx, s.Group)
	if err != nil {
		return false, err
	}
	for ; s.State < len(sweptStates); s.State, s.After = s.State+1, "" {
		index := groupIndex(sweptStates[s.State], s.Group)
		members, err := t.table.Range(ctx, index, s.After, limit)
		if err != nil {
			return false, err
		}
		changes, err := t.change(ctx, idsOf(members), func(_ int, r *record, clock store.Clock) (*record, error) {
			return t.cancelCovered(r, cancels, clock.Now), nil
		})
		if skipUnreadable(err) != nil {
			return false, err
		}
		t.followUp(ctx, changes...)
		if len(members) == limit {
			s.After = members[limit-1]
			return false, nil
		}
		limit -= len(members)
	}
	return true, nil
}
