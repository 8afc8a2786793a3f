// Package local is the store of a single node: records in the data directory or in memory, and
// histories and timelines in memory. It knows nothing of what the records mean.
package local

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/thump/thump/internal/store"
)

// An engine is where a single node's records lie: in bbolt, or in memory.
type engine interface {
	view(func(txn)) error
	// update makes all of the function's writes or none.
	update(func(txn) error) error
}

// A txn is an engine inside a transaction.
type txn interface {
	get(key string) string
	apply(op store.Op) error
	scan(index, after string, limit int) []string
	count(index string) int
}

// records implements [store.Records] on an engine. Its journal is in memory, since no other process follows it.
type records struct {
	engine engine
	epoch  uint64
	damage *store.Damage

	mu       sync.Mutex
	journal  [][]string    // the keys that the latest swaps notified of
	trimmed  int           // how many came before those
	appended chan struct{} // closed and replaced when the journal grows
}

func newRecords(engine engine, epoch uint64, log *slog.Logger) *records {
	return &records{engine: engine, epoch: epoch, damage: store.NewDamage(log), appended: make(chan struct{})}
}

func (r *records) Load(_ context.Context, keys []string) ([]string, store.Clock, error) {
	values := make([]string, 0, len(keys))
	err := r.engine.view(func(tx txn) {
		for size := 0; len(values) < len(keys) && size < store.BatchBytes; {
			value := tx.get(keys[len(values)])
			values, size = append(values, value), size+len(value)
		}
	})
	return values, store.Clock{Now: time.Now().UTC(), Epoch: r.epoch}, err
}

func (r *records) Swap(_ context.Context, changes []store.Change) ([]bool, error) {
	made := make([]bool, len(changes))
	var notified []string
	err := r.engine.update(func(tx txn) error {
		for i, change := range changes {
			made[i] = store.ETag(tx.get(change.Key)) == change.Before
			if !made[i] {
				continue
			}
			for _, op := range change.Ops {
				if op.Kind == store.OpNotify {
					notified = append(notified, op.Key)
				} else if err := tx.apply(op); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && len(notified) > 0 {
		r.appendToJournal(notified)
	}
	return made, err
}

func (r *records) Ranges(_ context.Context, spans []store.Span) ([][]string, error) {
	members := make([][]string, len(spans))
	err := r.engine.view(func(tx txn) {
		for i, span := range spans {
			members[i] = tx.scan(span.Index, span.After, span.Limit)
		}
	})
	return members, err
}

func (r *records) Counts(_ context.Context, indexes []string) ([]int, error) {
	counts := make([]int, len(indexes))
	err := r.engine.view(func(tx txn) {
		for i, index := range indexes {
			counts[i] = tx.count(index)
		}
	})
	return counts, err
}

// Reserve always finds room. A full disk fails the write itself.
func (*records) Reserve(context.Context, int) error { return nil }

func (r *records) Damage() *store.Damage { return r.damage }

func (r *records) appendToJournal(keys []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journal = append(r.journal, keys)
	if len(r.journal) > store.JournalLength {
		r.journal = r.journal[1:]
		r.trimmed++
	}
	close(r.appended)
	r.appended = make(chan struct{})
}

func (r *records) ReadJournal(ctx context.Context, after store.JournalPosition) (store.JournalPage, error) {
	page, appended := r.readJournalNow(after)
	if page.Next != after {
		return page, nil
	}
	select {
	case <-appended:
	case <-time.After(store.JournalWait):
	case <-ctx.Done():
	}
	page, _ = r.readJournalNow(after)
	return page, ctx.Err()
}

func (r *records) readJournalNow(after store.JournalPosition) (page store.JournalPage, appended <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	page.Next.ID = strconv.Itoa(r.trimmed + len(r.journal))
	seen, err := strconv.Atoi(after.ID)
	page.Missed = err != nil || seen < r.trimmed
	if !page.Missed {
		page.Keys = slices.Concat(r.journal[seen-r.trimmed:]...)
	}
	return page, r.appended
}
