package task

import (
	"context"
	"errors"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A release stands in for the tombstones of all the tasks that were removed early, and had finished by then.
type release struct {
	At time.Time `json:"at"`
}

const releaseID = "latest"

var releaseSchema = store.Schema[release]{Name: "task-release", Versions: store.NewInFormat2, Indexes: noIndexes[release]}

func (t *Tasks) releasedAt(ctx context.Context) (time.Time, error) {
	found, _, err := t.releases.Get(ctx, releaseID)
	if err != nil || found[0] == nil {
		return time.Time{}, err
	}
	return found[0].At, nil
}

// errHasRoom ends the walk of releaseEarly.
var errHasRoom = errors.New("the store has room")

func (t *Tasks) storeIsFull(ctx context.Context) bool {
	return errors.Is(t.Records.Reserve(ctx, 0), store.ErrFull)
}

// releaseEarly removes done and cancelled tasks, oldest first, until the store takes new work again.
// Dead ones stay: the backend may have yet to deal with them.
func (t *Tasks) releaseEarly(ctx context.Context) error {
	if !t.storeIsFull(ctx) {
		t.releasing = false
		return nil
	}
	if !t.releasing {
		t.releasing = true
		t.Log.Warn("redis is nearly full; removing done and cancelled tasks before their retention")
	}
	var clock store.Clock
	err := t.releases.Edit(ctx, releaseID, func(tx *store.Tx[release]) {
		clock = tx.Clock
		if tx.Format >= 2 && (tx.Value == nil || tx.Value.At.Before(tx.Now)) {
			tx.Put(release{At: tx.Now})
		}
	})
	if err != nil {
		return err
	}
	err = t.table.WalkBefore(ctx, expiryIndex, clock.Now.Add(max(t.Retention, tombstoneLife)), func(ids []string) error {
		if !t.storeIsFull(ctx) {
			return errHasRoom
		}
		return t.release(ctx, ids, clock)
	})
	if errors.Is(err, errHasRoom) {
		return nil
	}
	return err
}

// release removes those of the tasks that had finished by the clock. Nodes of format 1 need tombstones.
func (t *Tasks) release(ctx context.Context, ids []string, clock store.Clock) error {
	released := make([]bool, len(ids))
	err := t.table.Update(ctx, ids, func(i int, tx *store.Tx[record]) {
		r := tx.Value
		old := r != nil && r.State.Final() && !r.FinishedAt.After(clock.Now)
		released[i] = old && r.exists() && r.State != model.Dead
		switch {
		case clock.Format >= 2 && (released[i] || old && r.Tombstone):
			t.put(tx, nil)
		case released[i]:
			t.put(tx, tombstoneOf(r, tx.Now))
		}
	})
	for _, was := range released {
		if was && err == nil {
			t.Metrics.Released.Inc()
		}
	}
	return skipUnreadable(err)
}
