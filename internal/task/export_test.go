package task

import (
	"context"

	"github.com/thump/thump/internal/store"
)

// CancelGroupWithoutJob leaves a group as it is after its cancel, and before that has reached its tasks.
func (t *Tasks) CancelGroupWithoutJob(ctx context.Context, name string) error {
	return t.groups.Edit(ctx, name, func(tx *store.Tx[groupRecord]) {
		tx.Put(tx.Value.with(groupCancel{Through: t.stampsAt(tx.Now, 1)}))
	})
}
