// Package control keeps what a backend has ruled about users: disconnects, revocations and
// removals from channels. Rulings are stored, and nodes learn of them from the store's journal, so
// they need no bus. The package knows nothing of connections.
package control

import (
	"cmp"
	"context"
	"time"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/work"
)

const expiryIndex = "marks"

// A Mark is what has been ruled about a user, or about a user in one channel. The zero mark is nothing.
type Mark struct {
	// At grows with each ruling. A connection that saw an earlier one has been told to go.
	At int64 `json:"at"`
	// Revoked is the last second, in Unix time, whose tokens are refused.
	Revoked int64 `json:"revoked,omitempty"`
}

// Refuses reports whether the mark rules out a token with this iat, which is zero if it has none.
func (m Mark) Refuses(issuedAt time.Time) bool { return m.Revoked > 0 && issuedAt.Unix() <= m.Revoked }

type record struct {
	Mark
	ExpiresAt time.Time `json:"expires_at"`
}

// Marks is the rulings of the whole cluster.
type Marks struct {
	table *store.Table[record]
	keep  time.Duration
	crew  *work.Crew
}

// New returns marks that are kept as long as a token can live. The caller must call Close.
func New(records store.Records, maxTokenTTL time.Duration) *Marks {
	m := &Marks{keep: maxTokenTTL + time.Minute, crew: work.NewCrew()}
	m.table = store.NewTable(records, "mark", func(id string, r *record) []store.Entry {
		return []store.Entry{store.Timed(expiryIndex, r.ExpiresAt, id)}
	})
	m.crew.Every(time.Minute, nil, m.expire)
	return m
}

// Close stops removing old marks.
func (m *Marks) Close() { m.crew.Stop() }

// Disconnect has the user's connections closed. With revoke, the tokens issued so far are refused too.
func (m *Marks) Disconnect(ctx context.Context, user string, revoke bool) error {
	return m.rule(ctx, user, "", revoke)
}

// Unsubscribe has the user removed from the channel, and refuses the grants for it issued so far.
func (m *Marks) Unsubscribe(ctx context.Context, user, channel string) error {
	return m.rule(ctx, user, channel, true)
}

func (m *Marks) rule(ctx context.Context, user, channel string, revoke bool) error {
	// By this node's clock, which is also the one that it issues tokens by.
	second := time.Now().Unix()
	err := m.table.Edit(ctx, store.Join(user, channel), func(tx *store.Tx[record]) {
		r := *cmp.Or(tx.Value, &record{})
		r.At, r.ExpiresAt = max(tx.Now.UnixMicro(), r.At+1), tx.Now.Add(m.keep)
		if revoke {
			r.Revoked = max(r.Revoked, second)
		}
		tx.Put(r)
		tx.Note()
	})
	if err == nil && revoke {
		// An iat has whole seconds, and a token issued after the answer must be good.
		time.Sleep(time.Until(time.Unix(second+1, 0)))
	}
	return err
}

// Get returns the user's mark in each channel. The empty channel stands for the user as a whole.
func (m *Marks) Get(ctx context.Context, user string, channels ...string) ([]Mark, error) {
	ids := make([]string, len(channels))
	for i, channel := range channels {
		ids[i] = store.Join(user, channel)
	}
	records, _, err := m.table.Get(ctx, ids...)
	marks := make([]Mark, len(records))
	for i, r := range records {
		if r != nil {
			marks[i] = r.Mark
		}
	}
	return marks, err
}

// Follow calls changed with the users who have a new mark, until ctx ends. With all, anyone may have.
func (m *Marks) Follow(ctx context.Context, changed func(ctx context.Context, users []string, all bool) error) {
	m.table.Follow(ctx, func(ctx context.Context, ids []string, missed bool) error {
		users := make([]string, len(ids))
		for i, id := range ids {
			users[i], _ = store.Split(id)
		}
		return changed(ctx, users, missed)
	})
}

func (m *Marks) expire(ctx context.Context) error {
	return m.table.Sweep(ctx, expiryIndex, func(_ string, tx *store.Tx[record]) {
		if tx.Value.ExpiresAt.Before(tx.Now) {
			tx.Delete()
		}
	}, nil)
}
