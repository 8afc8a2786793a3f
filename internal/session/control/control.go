// Package control keeps the revocations that a backend has made: disconnects, revoked tokens and
// removals from channels. Nodes learn of them from the store's journal, so they need no bus. The
// package knows nothing of connections.
package control

import (
	"cmp"
	"context"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
)

const expiryIndex = "marks"

// A Revocation is the latest one for a user, or for a user in one channel. The zero value is none.
type Revocation struct {
	// Sequence grows with each revocation. A connection or subscription that saw an earlier one must end.
	Sequence int64 `json:"at"`
	// IssuedUntil is the last second, in Unix time, whose tokens are refused. It is zero if none are.
	IssuedUntil int64 `json:"revoked,omitempty"`
}

// Refuses reports whether a token with this iat, which is zero if it has none, is revoked.
func (r Revocation) Refuses(issuedAt time.Time) bool {
	return r.IssuedUntil > 0 && issuedAt.Unix() <= r.IssuedUntil
}

// After reports whether r was made after other.
func (r Revocation) After(other Revocation) bool { return r.Sequence > other.Sequence }

type record struct {
	Revocation
	ExpiresAt time.Time `json:"expires_at"`
}

func newSchema(retention time.Duration) store.Schema[record] {
	return store.Schema[record]{
		Name: "mark",
		Indexes: func(id string, r *record) []store.IndexEntry {
			return []store.IndexEntry{store.Timed(expiryIndex, r.ExpiresAt, id)}
		},
		// Whatever a damaged record revoked, this revokes too.
		Substitute: func(now time.Time) record {
			return record{Revocation{Sequence: now.UnixMicro(), IssuedUntil: now.Unix()}, now.Add(retention)}
		},
	}
}

// Revocations is those of the whole cluster.
type Revocations struct {
	table     *store.Table[record]
	retention time.Duration
	following *run.Loop
}

// New returns revocations that are kept as long as a token can live.
func New(records store.Records, maxTokenTTL time.Duration, janitor *due.Janitor, monitor *run.Monitor) *Revocations {
	retention := maxTokenTTL + time.Minute
	r := &Revocations{
		table: store.NewTable(records, newSchema(retention)), retention: retention,
		following: monitor.Loop("revocations"),
	}
	janitor.Add(due.Delete("revocation expiry", r.table, expiryIndex, func(r *record) time.Time { return r.ExpiresAt }))
	return r
}

// Disconnect has the user's connections closed. With revokeTokens, those issued so far are refused too.
func (r *Revocations) Disconnect(ctx context.Context, user string, revokeTokens bool) error {
	return r.add(ctx, user, "", revokeTokens)
}

// Unsubscribe has the user removed from the channel, and refuses the grants for it issued so far.
func (r *Revocations) Unsubscribe(ctx context.Context, user, channel string) error {
	return r.add(ctx, user, channel, true)
}

func (r *Revocations) add(ctx context.Context, user, channel string, revokeTokens bool) error {
	// By this node's clock, which is also the one that it issues tokens by.
	second := time.Now().Unix()
	err := r.table.Edit(ctx, store.Join(user, channel), func(tx *store.Tx[record]) {
		next := *cmp.Or(tx.Value, &record{})
		next.Sequence, next.ExpiresAt = max(tx.Now.UnixMicro(), next.Sequence+1), tx.Now.Add(r.retention)
		if revokeTokens {
			next.IssuedUntil = max(next.IssuedUntil, second)
		}
		tx.Put(next)
		tx.Notify()
	})
	if err == nil && revokeTokens {
		// An iat has whole seconds, and a token issued after the answer must be good.
		time.Sleep(time.Until(time.Unix(second+1, 0)))
	}
	return err
}

// Get returns the user's revocation in each channel. The empty channel stands for the user as a whole.
func (r *Revocations) Get(ctx context.Context, user string, channels ...string) ([]Revocation, error) {
	ids := make([]string, len(channels))
	for i, channel := range channels {
		ids[i] = store.Join(user, channel)
	}
	records, _, err := r.table.Get(ctx, ids...)
	revocations := make([]Revocation, len(records))
	for i, found := range records {
		if found != nil {
			revocations[i] = found.Revocation
		}
	}
	return revocations, err
}

// Changes is new revocations by user and channel. The empty channel stands for the user as a whole.
type Changes map[string]map[string]Revocation

// Follow calls changed with the revocations that any node makes, until ctx ends. With missed, there may be others.
func (r *Revocations) Follow(ctx context.Context, changed func(ctx context.Context, changes Changes, missed bool) error) {
	r.table.Follow(ctx, r.following, func(ctx context.Context, ids []string, missed bool) error {
		records, _, err := r.table.Get(ctx, ids...)
		if err != nil {
			return err
		}
		changes := Changes{}
		for i, found := range records {
			user, channel := store.Split(ids[i])
			if changes[user] == nil {
				changes[user] = map[string]Revocation{}
			}
			changes[user][channel] = cmp.Or(found, &record{}).Revocation
		}
		return changed(ctx, changes, missed)
	})
}
