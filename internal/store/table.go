package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/thump/thump/internal/batch"
	"github.com/thump/thump/internal/work"
)

// A Table is the records of one type, stored as JSON behind a stamp whose first byte is the
// format. Calls that come together share their round trips.
type Table[T any] struct {
	records Records
	prefix  string
	entries func(id string, value *T) []Entry
	reads   batch.Group[string, loaded]
	writes  batch.Group[edit[T], error]
}

// NewTable returns the table with this name. entries says which indexes a record is in. It must
// depend on nothing else, since it is also asked what to remove.
func NewTable[T any](records Records, name string, entries func(id string, value *T) []Entry) *Table[T] {
	t := &Table[T]{records: records, prefix: name + ":", entries: entries}
	t.reads.Flush, t.writes.Flush = t.load, t.commit
	return t
}

type loaded struct {
	value string
	clock Clock
}

func (t *Table[T]) load(ctx context.Context, ids []string) ([]loaded, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = t.prefix + id
	}
	values, clock, err := t.records.Load(ctx, keys)
	results := make([]loaded, len(values))
	for i, value := range values {
		results[i] = loaded{value, clock}
	}
	return results, err
}

// Get returns the records, nil where there is none, and if there are any ids the store's clock.
func (t *Table[T]) Get(ctx context.Context, ids ...string) ([]*T, Clock, error) {
	results, err := t.reads.Do(ctx, ids...)
	if err != nil || len(ids) == 0 {
		return nil, Clock{}, err
	}
	values := make([]*T, len(ids))
	for i, result := range results {
		if values[i], err = t.decode(ids[i], result.value); err != nil {
			return nil, Clock{}, err
		}
	}
	return values, results[0].clock, nil
}

func (t *Table[T]) decode(id, stored string) (*T, error) {
	if stored == "" {
		return nil, nil
	}
	if stored[0] != '0'+format {
		return nil, errNewer(fmt.Sprintf("the record %q", t.prefix+id), stored[:1])
	}
	value := new(T)
	if err := json.Unmarshal([]byte(stored[len(stampOf(stored)):]), value); err != nil {
		return nil, fmt.Errorf("the record %q is damaged: %w", t.prefix+id, err)
	}
	return value, nil
}

func encode(value any) string {
	var stored strings.Builder
	stored.WriteString(stampOf(strconv.Itoa(format) + rand.Text()))
	encoder := json.NewEncoder(&stored)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // records are plain data
	}
	return stored.String()
}

// Follow calls changed with the ids of the records that any process changes with [Tx.Note], until
// ctx ends. With missed, any record may have changed: so it is at first, and after changed failed.
func (t *Table[T]) Follow(ctx context.Context, changed func(ctx context.Context, ids []string, missed bool) error) {
	var place Bookmark
	for ctx.Err() == nil {
		_ = work.Persist(ctx, func() error {
			news, err := t.records.News(ctx, place)
			if err != nil {
				return err
			}
			var ids []string
			for _, key := range news.Keys {
				if id, ok := strings.CutPrefix(key, t.prefix); ok {
					ids = append(ids, id)
				}
			}
			if news.Missed || len(ids) > 0 {
				if err := changed(ctx, ids, news.Missed); err != nil {
					place = Bookmark{}
					return err
				}
			}
			place = news.Next
			return nil
		})
	}
}
