package store

import (
	"cmp"
	"context"
	"slices"
)

// A Tx is one record while it is being edited.
type Tx[T any] struct {
	Clock
	// Value is the record, or nil if there is none. Do not change it: give a copy to Put.
	Value *T

	changed, noted bool
	also           []Op
}

// Put replaces the record.
func (tx *Tx[T]) Put(value T) { tx.Value, tx.changed = &value, true }

// Delete removes the record.
func (tx *Tx[T]) Delete() { tx.Value, tx.changed = nil, tx.changed || tx.Value != nil }

// Note tells those who [Table.Follow] the table of the change.
func (tx *Tx[T]) Note() { tx.noted = true }

// Also stores ops together with the change, or not at all.
func (tx *Tx[T]) Also(ops []Op) { tx.also = append(tx.also, ops...) }

type edit[T any] struct {
	id    string
	apply func(*Tx[T])
}

// Update lets apply edit each record in turn. Each record changes atomically. If another process
// changes one first, apply is called for it again, so it must be quick and only its last call counts.
// After an error, any of the changes may have been made.
func (t *Table[T]) Update(ctx context.Context, ids []string, apply func(i int, tx *Tx[T])) error {
	edits := make([]edit[T], len(ids))
	for i, id := range ids {
		edits[i] = edit[T]{id, func(tx *Tx[T]) { apply(i, tx) }}
	}
	unreadable, err := t.writes.Do(ctx, edits...)
	return cmp.Or(err, cmp.Or(unreadable...))
}

// Edit is Update for one record.
func (t *Table[T]) Edit(ctx context.Context, id string, apply func(tx *Tx[T])) error {
	return t.Update(ctx, []string{id}, func(_ int, tx *Tx[T]) { apply(tx) })
}

// Insert returns the operations that store a new record, for [Tx.Also].
func (t *Table[T]) Insert(id string, value T) []Op { return t.ops(id, nil, &value) }

// commit makes the edits, and returns for each why its record could not be read.
func (t *Table[T]) commit(ctx context.Context, edits []edit[T]) ([]error, error) {
	var ids []string
	byID := make(map[string][]int, len(edits))
	for i, e := range edits {
		if byID[e.id] = append(byID[e.id], i); len(byID[e.id]) == 1 {
			ids = append(ids, e.id)
		}
	}
	unreadable := make([]error, len(edits))
	for len(ids) > 0 {
		stored, err := t.load(ctx, ids)
		if err != nil {
			return nil, err
		}
		var changes []Change
		for n, id := range ids {
			before, err := t.decode(id, stored[n].value)
			tx := &Tx[T]{Clock: stored[n].clock, Value: before}
			for _, i := range byID[id] {
				if unreadable[i] = err; err == nil {
					edits[i].apply(tx)
				}
			}
			if tx.changed {
				changes = append(changes, t.change(id, stored[n].value, before, tx))
			}
		}
		if ids, err = t.swap(ctx, changes); err != nil {
			return nil, err
		}
	}
	return unreadable, nil
}

// swap returns the ids of the records that another process had changed.
func (t *Table[T]) swap(ctx context.Context, changes []Change) (stale []string, err error) {
	if len(changes) == 0 {
		return nil, nil
	}
	made, err := t.records.Swap(ctx, changes)
	for i, ok := range made {
		if !ok {
			stale = append(stale, changes[i].key[len(t.prefix):])
		}
	}
	return stale, err
}

func (t *Table[T]) change(id, stored string, before *T, tx *Tx[T]) Change {
	key, ops := t.prefix+id, t.ops(id, before, tx.Value)
	if tx.noted {
		ops = append(ops, Op{kind: opNote, key: key})
	}
	return Change{key: key, before: stampOf(stored), after: stampOf(ops[0].value), ops: append(ops, tx.also...)}
}

// ops returns what turns one version of a record into another. The first is on the record itself.
func (t *Table[T]) ops(id string, before, after *T) []Op {
	ops := append(make([]Op, 0, 10), Op{kind: opDelete, key: t.prefix + id})
	var was, is []Entry
	if before != nil {
		was = t.entries(id, before)
	}
	if after != nil {
		is = t.entries(id, after)
		ops[0].kind, ops[0].value = opPut, encode(after)
	}
	for _, entry := range was {
		if !slices.Contains(is, entry) {
			ops = append(ops, Op{opUnindex, entry.Index, entry.Member})
		}
	}
	for _, entry := range is {
		if !slices.Contains(was, entry) {
			ops = append(ops, Op{opIndex, entry.Index, entry.Member})
		}
	}
	return ops
}
