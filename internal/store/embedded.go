package store

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"
)

// An engine is where a single node's records lie: in bbolt, or in memory.
type engine interface {
	view(func(shelf)) error
	// update makes all of the function's writes or none.
	update(func(shelf) error) error
}

// A shelf is an engine inside a transaction.
type shelf interface {
	get(key string) string
	apply(op Op) error
	scan(index, after string, limit int) []string
	count(index string) int
}

// embedded is the Records of a single node.
type embedded struct {
	engine engine
	epoch  uint64

	mu      sync.Mutex
	journal [][]string    // the keys that the latest swaps noted
	trimmed int           // how many came before those
	grown   chan struct{} // closed and replaced when the journal grows
}

func newEmbedded(engine engine, epoch uint64) *embedded {
	return &embedded{engine: engine, epoch: epoch, grown: make(chan struct{})}
}

func (e *embedded) Load(_ context.Context, keys []string) ([]string, Clock, error) {
	values := make([]string, len(keys))
	err := e.engine.view(func(s shelf) {
		for i, key := range keys {
			values[i] = s.get(key)
		}
	})
	return values, Clock{Now: time.Now().UTC(), Epoch: e.epoch}, err
}

func (e *embedded) Swap(_ context.Context, changes []Change) ([]bool, error) {
	made := make([]bool, len(changes))
	var noted []string
	err := e.engine.update(func(s shelf) error {
		for i, change := range changes {
			if made[i] = stampOf(s.get(change.key)) == change.before; !made[i] {
				continue
			}
			for _, op := range change.ops {
				if op.kind == opNote {
					noted = append(noted, op.key)
				} else if err := s.apply(op); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && len(noted) > 0 {
		e.note(noted)
	}
	return made, err
}

func (e *embedded) Range(_ context.Context, index, after string, limit int) (members []string, err error) {
	err = e.engine.view(func(s shelf) { members = s.scan(index, after, limit) })
	return members, err
}

func (e *embedded) Count(_ context.Context, index string) (count int, err error) {
	err = e.engine.view(func(s shelf) { count = s.count(index) })
	return count, err
}

func (e *embedded) note(keys []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.journal = append(e.journal, keys); len(e.journal) > journalLength {
		e.journal = e.journal[1:]
		e.trimmed++
	}
	close(e.grown)
	e.grown = make(chan struct{})
}

func (e *embedded) News(ctx context.Context, after Bookmark) (News, error) {
	news, grown := e.newsNow(after)
	if news.Next != after {
		return news, nil
	}
	select {
	case <-grown:
	case <-time.After(journalWait):
	case <-ctx.Done():
	}
	news, _ = e.newsNow(after)
	return news, ctx.Err()
}

func (e *embedded) newsNow(after Bookmark) (news News, grown <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	news.Next.id = strconv.Itoa(e.trimmed + len(e.journal))
	seen, err := strconv.Atoi(after.id)
	if news.Missed = err != nil || seen < e.trimmed; !news.Missed {
		news.Keys = slices.Concat(e.journal[seen-e.trimmed:]...)
	}
	return news, e.grown
}
