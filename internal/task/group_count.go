package task

import (
	"cmp"
	"context"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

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

// A skip is a task of a campaign whose id belongs to another target. It is kept as long as a dead task.
type skip struct {
	Group string    `json:"group"`
	Until time.Time `json:"until"`
}

const skipExpiryIndex = "skips-expiry"

func skipIndex(group string) string { return "skips:" + group }

var skipSchema = store.Schema[skip]{Name: "task-skip", Indexes: func(id string, s *skip) []store.IndexEntry {
	return []store.IndexEntry{{Index: skipIndex(s.Group), Member: id}, store.Timed(skipExpiryIndex, s.Until, id)}
}}

func (t *Tasks) noteSkipped(ctx context.Context, group string, ids []string) error {
	if len(ids) > 0 {
		t.skipLog.Do(func() {
			t.Log.Warn("skipped tasks whose ids belong to another target", "group", group, "count", len(ids), "first", ids[0])
		})
	}
	return t.skips.Update(ctx, each(ids, func(id string) string { return store.Join(group, id) }), func(_ int, tx *store.Tx[skip]) {
		tx.Put(*cmp.Or(tx.Value, &skip{Group: group, Until: tx.Now.Add(deadFactor * t.Retention)}))
	})
}
