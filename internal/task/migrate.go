package task

import (
	"context"
	"slices"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A task of version 1 has no stamp, holds data of any size in its record, and is in fewer indexes.

// migratePage is how many tasks are migrated in one write. Each may hold megabytes of data.
const migratePage = 25

// upgradeRecord implements [store.Schema.Upgrade].
func upgradeRecord(id string, r *record) (was []store.IndexEntry) {
	for _, entry := range indexes(id, r) {
		switch entry.Index {
		case deadIndex, rankIndex:
		case pendingIndex(r.user()):
			was = append(was, store.Ranked(entry.Index, r.pendingRank(), id))
		default:
			was = append(was, entry)
		}
	}
	r.addStamp()
	return was
}

// addStamp gives the same stamp to a record and to the message that is waiting for it.
func (r *record) addStamp() {
	if r.Stamp == 0 {
		r.Stamp = model.Stamp(r.IssuedAt.UnixNano())
	}
}

// Migrate rewrites the tasks of version 1. It may run twice, be cut short, and run beside nodes
// that work on the tasks. It leaves tombstones, which are gone within a day and an hour.
func Migrate(ctx context.Context, records store.Records) error {
	t := &Tasks{table: store.NewTable(records, schema), data: store.NewTable(records, dataSchema)}
	for _, state := range model.States { // in the order of a task's life, so that none slips past
		if err := t.table.Walk(ctx, listIndex(state, ""), func(members []string) error { return t.migrate(ctx, idsOf(members)) }); err != nil {
			return err
		}
	}
	return nil
}

// migrate only has to move large data apart, since any update stores a record in today's version.
func (t *Tasks) migrate(ctx context.Context, ids []string) error {
	for page := range slices.Chunk(ids, migratePage) {
		err := t.table.Update(ctx, page, func(_ int, tx *store.Tx[record]) {
			if tx.Value != nil && len(tx.Value.Data) > maxInlineData {
				next := *tx.Value
				next.keyLargeData()
				t.put(tx, &next)
			}
		})
		if skipUnreadable(err) != nil {
			return err
		}
	}
	return nil
}
