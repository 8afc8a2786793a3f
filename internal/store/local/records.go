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

// embedded is the Records of a single node.
type embedded struct {
	engine engine
	epoch  uint64
	damage *store.Damage

	mu       sync.Mutex
	journal  [][]string    // the keys that the latest swaps notified of
	trimmed  int           // how many came before those
	appended chan struct{} // closed and replaced when the journal grows
}

func newEmbedded(engine engine, epoch uint64, log *slog.Logger) *embedded {
	return &embedded{engine: engine, epoch: epoch, damage: store.NewDamage(log), appended: make(chan struct{})}
}

func (e *embedded) Load(_ context.Context, keys []string) ([]string, store.Clock, error) {
	values := make([]string, 0, len(keys))
	err := e.engine.view(func(s txn) {
		for size := 0; len(values) < len(keys) && size < store.BatchBytes; {
			value := s.get(keys[len(values)])
			values, size = append(values, value), size+len(value)
		}
	})
	return values, store.Clock{Now: time.Now().UTC(), Epoch: e.epoch, Format: store.Format}, err
}

func (e *embedded) Swap(_ context.Context, changes []store.Change) ([]bool, error) {
	made := make([]bool, len(changes))
	var notified []string
	err := e.engine.update(func(s txn) error {
		for i, change := range changes {
			made[i] = store.ETag(s.get(change.Key)) == change.Before
			if !made[i] {
				continue
			}
			for _, op := range change.Ops {
				if op.Kind == store.OpNotify {
					notified = append(notified, op.Key)
				} else if err := s.apply(op); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && len(notified) > 0 {
		e.appendToJournal(notified)
	}
	return made, err
}

func (e *embedded) Ranges(_ context.Context, spans []store.Span) ([][]string, error) {
	members := make([][]string, len(spans))
	err := e.engine.view(func(s txn) {
		for i, span := range spans {
			members[i] = s.scan(span.Index, span.After, span.Limit)
		}
	})
	return members, err
}

func (e *embedded) Counts(_ context.Context, indexes []string) ([]int, error) {
	counts := make([]int, len(indexes))
	err := e.engine.view(func(s txn) {
		for i, index := range indexes {
			counts[i] = s.count(index)
		}
	})
	return counts, err
}

// Reserve always finds room. A full disk fails the write itself.
func (*embedded) Reserve(context.Context, int) error { return nil }

func (e *embedded) Damage() *store.Damage { return e.damage }

// Upgrade has nothing to do: one process has the store to itself, and upgrades it when it opens it.
func (*embedded) Upgrade(context.Context) error { return nil }

func (e *embedded) appendToJournal(keys []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.journal = append(e.journal, keys)
	if len(e.journal) > store.JournalLength {
		e.journal = e.journal[1:]
		e.trimmed++
	}
	close(e.appended)
	e.appended = make(chan struct{})
}

func (e *embedded) ReadJournal(ctx context.Context, after store.JournalPosition) (store.JournalPage, error) {
	page, appended := e.readJournalNow(after)
	if page.Next != after {
		return page, nil
	}
	select {
	case <-appended:
	case <-time.After(store.JournalWait):
	case <-ctx.Done():
	}
	page, _ = e.readJournalNow(after)
	return page, ctx.Err()
}

func (e *embedded) readJournalNow(after store.JournalPosition) (page store.JournalPage, appended <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	page.Next.ID = strconv.Itoa(e.trimmed + len(e.journal))
	seen, err := strconv.Atoi(after.ID)
	page.Missed = err != nil || seen < e.trimmed
	if !page.Missed {
		page.Keys = slices.Concat(e.journal[seen-e.trimmed:]...)
	}
	return page, e.appended
}
