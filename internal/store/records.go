package store

import (
	"context"
	"time"
)

const (
	// stampLength is how much of the start of a value tells it from every other.
	stampLength = 12
	// journalLength is how many swaps the journal goes back.
	journalLength = 2000
	// journalWait is the longest that News waits.
	journalWait = time.Second
)

// Records keeps values by key, and ordered indexes beside them. Use it through a [Table].
type Records interface {
	// Load returns the keys' values, empty where there is none.
	Load(ctx context.Context, keys []string) ([]string, Clock, error)
	// Swap makes each change whose record is still as it was loaded, and reports which those were.
	Swap(ctx context.Context, changes []Change) ([]bool, error)
	// Range returns up to limit members of an index that sort after the given text.
	Range(ctx context.Context, index, after string, limit int) ([]string, error)
	// Count returns the number of members of an index.
	Count(ctx context.Context, index string) (int, error)
	// News waits a moment for keys that are noted after the bookmark, which is zero at first.
	News(ctx context.Context, after Bookmark) (News, error)
}

// A Clock is a reading of the store's time, which is the one that counts in a cluster.
type Clock struct {
	Now   time.Time
	Epoch uint64 // changes when the store loses everything
}

// A Change is operations that happen together, and only if the record at key has the stamp before.
type Change struct {
	key           string
	before, after string // empty for no record
	ops           []Op
}

// An Op is one write. Its kind is also its name in swap.lua.
type Op struct {
	kind       opKind
	key, value string // or an index and a member
}

type opKind string

const (
	opPut     opKind = "put"
	opDelete  opKind = "delete"
	opIndex   opKind = "index"
	opUnindex opKind = "unindex"
	opNote    opKind = "note" // adds the key to the journal
)

func stampOf(value string) string { return value[:min(len(value), stampLength)] }

// A Bookmark is a place in the journal.
type Bookmark struct{ id, tag string }

// News is a part of the journal.
type News struct {
	Keys []string
	// Missed says that keys have been noted which are not known any more, or were before the first call.
	Missed bool
	Next   Bookmark
}
