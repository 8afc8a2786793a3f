package schedule

import (
	"context"
	"time"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
)

// MoveTimer leaves a schedule's timer as other rules for its time zone would have set it.
func (s *Schedules) MoveTimer(ctx context.Context, id string, by time.Duration) error {
	return s.timers.Table.Edit(ctx, id, func(tx *store.Tx[due.Job[timer]]) {
		moved := *tx.Value
		moved.State.Due, moved.RunAt = moved.State.Due.Add(by), moved.RunAt.Add(by)
		tx.Put(moved)
	})
}
