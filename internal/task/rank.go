package task

import (
	"context"
	"slices"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A queue's priorities order only what is in it, and the messages of tasks that are due at one
// moment come out of the delay queues in any order. So before a task's first turn a worker looks
// in rankIndex for one of higher priority at the same moment, and gives way to it.

const priorities = model.MaxPriority + 1

func rankOf(dueMilli int64, priority int) int64 {
	return dueMilli*priorities + int64(model.MaxPriority-priority)
}

// ranked reports whether the task belongs in rankIndex, which it does through its first attempt.
// The worker removes the entry once that is on the bus, so
// that no task of lower priority can slip in between the attempt's claim and its sending.
func (r *record) ranked() bool {
	return r.unfinished() && r.Priority > 0 && r.Attempts <= 1 && !r.Held
}

func (r *record) rankEntry(id string) store.IndexEntry {
	return store.Ranked(rankIndex, rankOf(r.DueAt.UnixMilli(), r.Priority), id)
}

func (t *Tasks) unrank(ctx context.Context, sent []*record) error {
	var entries []store.IndexEntry
	for _, r := range sent {
		if r.ranked() {
			entries = append(entries, r.rankEntry(r.ID))
		}
	}
	return t.table.Unindex(ctx, entries)
}

// giveWayUntil returns when a task that gives way is looked at again. The wait grows with the time
// that it has given way, so that many such tasks do not keep the workers busy.
func giveWayUntil(r *record, now time.Time) time.Time {
	return now.Add(max(10*time.Millisecond, now.Sub(r.NextAt)/4))
}

func (t *Tasks) markOutranked(ctx context.Context, deliveries []delivery) error {
	var first []*delivery
	for i, d := range deliveries {
		if d.retries == 0 && d.Task.unsent() && d.Task.Priority < model.MaxPriority {
			first = append(first, &deliveries[i])
		}
	}
	tops, err := t.ranking.Do(ctx, each(first, func(d *delivery) int64 { return d.Task.DueAt.UnixMilli() })...)
	for i, top := range tops {
		first[i].outranked = top > first[i].Task.Priority
	}
	return err
}

// topPriorities returns, for each moment, the highest priority among the unsent tasks that are due
// then. One read answers all the moments up to the first that has any.
func (t *Tasks) topPriorities(ctx context.Context, moments []int64) ([]int, error) {
	tops, next := map[int64]int{}, int64(0)
	for _, moment := range slices.Sorted(slices.Values(moments)) {
		if moment <= next {
			continue
		}
		members, err := t.table.Range(ctx, rankIndex, store.Ranked(rankIndex, rankOf(moment, model.MaxPriority), "").Member, 1)
		if err != nil {
			return nil, err
		}
		if len(members) == 0 {
			break
		}
		rank := store.Rank(members[0])
		next = rank / priorities
		tops[next] = model.MaxPriority - int(rank%priorities)
	}
	return each(moments, func(moment int64) int { return tops[moment] }), nil
}
