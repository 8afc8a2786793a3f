// Package group remembers which groups of tasks have been cancelled, so that one write stops any
// number of tasks. It does not know which tasks a group has.
package group

import (
	"context"
	"slices"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

const (
	// life is how long a cancel is kept after the last post that it covers. By then its tasks have
	// been cancelled one by one, even if they had to wait to be recorded.
	life        = model.Day
	expiryIndex = "groups-expiry"
)

// A cancel covers the tasks within its scope that were posted up to a stamp, which lies ahead while the group is closed.
type cancel struct {
	Scope   model.Scope `json:"scope"`
	Through model.Stamp `json:"through"`
}

// A record has one cancel for each scope.
type record struct {
	Cancels []cancel `json:"cancels"`
}

func (r *record) expiresAt() time.Time {
	var last model.Stamp
	for _, c := range r.Cancels {
		last = max(last, c.Through)
	}
	return last.Time().Add(life)
}

var schema = store.Schema[record]{Name: "group", Versions: store.NewInFormat2, Indexes: func(name string, r *record) []store.IndexEntry {
	return []store.IndexEntry{store.Timed(expiryIndex, r.expiresAt(), name)}
}}

// Groups is the cancels of the whole cluster.
type Groups struct{ table *store.Table[record] }

// New returns the groups in a store.
func New(records store.Records) *Groups { return &Groups{store.NewTable(records, schema)} }

// Cancel covers the group's tasks within the scope that are posted up to the stamp. It stores also in the same write.
func (g *Groups) Cancel(ctx context.Context, name string, scope model.Scope, through model.Stamp, also []store.Op) error {
	return g.table.Edit(ctx, name, func(tx *store.Tx[record]) {
		next := record{Cancels: []cancel{{scope, through}}}
		if tx.Value != nil {
			for _, c := range tx.Value.Cancels {
				if slices.Equal(c.Scope, scope) && (c.Scope == nil) == (scope == nil) {
					next.Cancels[0].Through = max(through, c.Through)
				} else {
					next.Cancels = append(next.Cancels, c)
				}
			}
		}
		tx.Put(next)
		tx.Also(also)
	})
}

// Cancels is what some groups' cancels were at one moment.
type Cancels map[string]*record

// Cover reports whether a task of the group, with that target and stamp, has been cancelled.
func (cs Cancels) Cover(name string, target model.Target, posted model.Stamp) bool {
	r := cs[name]
	return r != nil && slices.ContainsFunc(r.Cancels, func(c cancel) bool { return posted <= c.Through && c.Scope.Allows(target.Channel()) })
}

// Read takes names that may repeat or be empty. With only empty ones it costs nothing.
func (g *Groups) Read(ctx context.Context, names ...string) (Cancels, error) {
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
	records, _, err := g.table.Get(ctx, names...)
	cancels := make(Cancels, len(records))
	for i, r := range records {
		cancels[names[i]] = r
	}
	return cancels, err
}

// Expire removes the cancels that have outlived their use.
func (g *Groups) Expire(ctx context.Context) error {
	return g.table.Sweep(ctx, expiryIndex, func(_ string, tx *store.Tx[record]) {
		if !tx.Now.Before(tx.Value.expiresAt()) {
			tx.Delete()
		}
	}, nil)
}
