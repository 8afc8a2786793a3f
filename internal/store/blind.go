package store

import (
	"context"
	"strings"
)

// These writes read nothing first, which halves the cost of what is done for every task.

// An Inserted is a record as [Table.Insert] wrote it.
type Inserted struct{ undo Change }

// InsertedBy returns what is needed to remove the record that ops, from [Table.Insert], store.
func InsertedBy(ops []Op) Inserted {
	undo := Change{Key: ops[0].Key, Before: strings.Clone(ETag(ops[0].Value)), Ops: []Op{{Kind: OpDelete, Key: ops[0].Key}}}
	for _, op := range ops[1:] {
		undo.Ops = append(undo.Ops, Op{Kind: OpUnindex, Key: op.Key, Value: op.Value})
	}
	return Inserted{undo}
}

// RemoveUnchanged removes those of the records that are still as they were inserted.
func (t *Table[T]) RemoveUnchanged(ctx context.Context, records []Inserted) error {
	changes := make([]Change, len(records))
	for i, r := range records {
		changes[i] = r.undo
	}
	_, err := t.swap(ctx, changes)
	return err
}

// Unindex removes entries ahead of their records. A later change of a record puts one back only if
// the record had left the index meanwhile.
func (t *Table[T]) Unindex(ctx context.Context, entries []IndexEntry) error {
	if len(entries) == 0 {
		return nil
	}
	always := Change{Key: t.schema.key("")} // no record has an empty id
	for _, entry := range entries {
		always.Ops = append(always.Ops, Op{Kind: OpUnindex, Key: entry.Index, Value: entry.Member})
	}
	_, err := t.swap(ctx, []Change{always})
	return err
}
