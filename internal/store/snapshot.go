package store

import (
	"context"
	"strings"
)

// A Snapshot is a record as this process last read or wrote it. With one, the record can be
// replaced without being read again, provided that nobody has changed it since.
type Snapshot[T any] struct {
	ID string
	// Value is nil if there is no such record, or none that this release can read. Do not change it.
	Value *T

	etag    string
	entries []IndexEntry
	unknown unknownFields
}

// Snapshots reads the first of the records: at least one, and no more once they come to [BatchBytes].
func (t *Table[T]) Snapshots(ctx context.Context, ids []string) ([]Snapshot[T], Clock, error) {
	stored, err := t.load(ctx, ids)
	if err != nil {
		return nil, Clock{}, err
	}
	snapshots := make([]Snapshot[T], len(stored))
	for i, id := range ids[:len(stored)] {
		r, setAside, err := t.read(ctx, id, stored[i])
		if err != nil {
			return nil, Clock{}, err
		}
		if snapshots[i].ID = id; !setAside && r.err == nil {
			snapshots[i] = Snapshot[T]{ID: id, Value: r.value, etag: ETag(stored[i].value), entries: t.entries(id, r), unknown: r.unknown}
		}
	}
	return snapshots, stored[0].clock, nil
}

// InsertSnapshot is [Table.Insert], and also returns the record as the operations leave it.
func (t *Table[T]) InsertSnapshot(id string, value T) ([]Op, Snapshot[T]) {
	change, inserted := t.replacement(Replacement[T]{Old: Snapshot[T]{ID: id}, New: &value})
	return change.Ops, inserted
}

// A Replacement puts a new value in the place of a snapshot's.
type Replacement[T any] struct {
	Old Snapshot[T]
	// New is nil to delete the record.
	New *T
	// Also is stored together with it.
	Also []Op
}

// Replace makes each replacement whose record is still as in its snapshot. It returns the snapshots
// of those records that it has replaced and not deleted.
func (t *Table[T]) Replace(ctx context.Context, replacements []Replacement[T]) (replaced []Snapshot[T], err error) {
	changes, after := make([]Change, len(replacements)), make([]Snapshot[T], len(replacements))
	for i, r := range replacements {
		changes[i], after[i] = t.replacement(r)
	}
	made, err := t.replacements.Do(ctx, changes...)
	for i, ok := range made {
		if ok && after[i].Value != nil {
			replaced = append(replaced, after[i])
		}
	}
	return replaced, err
}

func (t *Table[T]) replacement(r Replacement[T]) (Change, Snapshot[T]) {
	ops := t.ops(r.Old.ID, r.Old.entries, &Tx[T]{Value: r.New, unknown: r.Old.unknown, also: r.Also})
	after := Snapshot[T]{
		ID: r.Old.ID, Value: r.New, unknown: r.Old.unknown, entries: t.entries(r.Old.ID, decoded[T]{value: r.New}),
		etag: strings.Clone(ETag(ops[0].Value)), // so that the snapshot does not keep the encoded record alive
	}
	return Change{Key: ops[0].Key, Before: r.Old.etag, After: after.etag, Ops: ops}, after
}

// swapDistinct is swap for the changes of many callers. Of two changes to one record only the first is tried.
func (t *Table[T]) swapDistinct(ctx context.Context, changes []Change) ([]bool, error) {
	var distinct []Change
	var places []int
	seen := make(map[string]bool, len(changes))
	for i, change := range changes {
		if !seen[change.Key] {
			seen[change.Key], distinct, places = true, append(distinct, change), append(places, i)
		}
	}
	results, err := t.swap(ctx, distinct)
	made := make([]bool, len(changes))
	for n, ok := range results {
		made[places[n]] = ok
	}
	return made, err
}
