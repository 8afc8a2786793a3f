package session

import (
	"cmp"
	"context"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
)

const revocationExpiryIndex = "marks"

// A Revocation is the latest one for a user, or for a user in one channel. The zero value is none.
type Revocation struct {
	// Sequence is when it was made, in Unix microseconds by the store's clock, and grows with each
	// revocation. A connection or subscription that saw an earlier one must end.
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

// merge returns a revocation that ends and refuses all that either of the two does.
func (r Revocation) merge(other Revocation) Revocation {
	return Revocation{max(r.Sequence, other.Sequence), max(r.IssuedUntil, other.IssuedUntil)}
}

type storedRevocation struct {
	Revocation
	ExpiresAt time.Time `json:"expires_at"`
}

func revocationSchema(retention time.Duration) store.Schema[storedRevocation] {
	return store.Schema[storedRevocation]{
		Name: "mark",
		Indexes: func(id string, r *storedRevocation) []store.IndexEntry {
			return []store.IndexEntry{store.Timed(revocationExpiryIndex, r.ExpiresAt, id)}
		},
		// Whatever a damaged record revoked, this revokes too.
		Substitute: func(now time.Time) storedRevocation {
			return storedRevocation{Revocation{Sequence: now.UnixMicro(), IssuedUntil: now.Unix()}, now.Add(retention)}
		},
	}
}

// Revocations keeps what backends have taken away in the whole cluster: disconnects, revoked tokens
// and removals from channels. Nodes learn of them from the store's journal, so they need no bus.
type Revocations struct {
	table     *store.Table[storedRevocation]
	retention time.Duration
	following *run.Loop
}

// NewRevocations returns revocations that are kept as long as a token can live.
func NewRevocations(records store.Records, maxTokenTTL time.Duration, janitor *due.Janitor, monitor *run.Monitor) *Revocations {
	retention := maxTokenTTL + time.Minute
	r := &Revocations{
		table: store.NewTable(records, revocationSchema(retention)), retention: retention,
		following: monitor.Loop("revocations"),
	}
	janitor.Add(due.Delete("revocation expiry", r.table, revocationExpiryIndex, func(r *storedRevocation) time.Time { return r.ExpiresAt }))
	return r
}

// Disconnect has the user's connections closed. With revokeTokens, those issued so far are refused too.
func (r *Revocations) Disconnect(ctx context.Context, user string, revokeTokens bool) error {
	return r.add(ctx, user, wholeUser, revokeTokens)
}

// Unsubscribe has the user removed from the channel, and refuses the grants for it issued so far.
func (r *Revocations) Unsubscribe(ctx context.Context, user, channel string) error {
	return r.add(ctx, user, channel, true)
}

func (r *Revocations) add(ctx context.Context, user, channel string, revokeTokens bool) error {
	// By this node's clock, which is also the one that it issues tokens by.
	second := time.Now().Unix()
	retention := r.retention
	if model.AppPrefix(user) != "" {
		retention = max(retention, signatureLife+time.Minute)
	}
	err := r.table.Edit(ctx, store.Join(user, channel), func(tx *store.Tx[storedRevocation]) {
		next := *cmp.Or(tx.Value, &storedRevocation{})
		next.Sequence, next.ExpiresAt = max(tx.Now.UnixMicro(), next.Sequence+1), tx.Now.Add(retention)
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

// byChannel has a user's revocations. The channel [wholeUser] has the one that is about no channel.
type byChannel map[string]Revocation

const wholeUser = ""

// read returns the latest revocation of any of the users in each channel, and the store's time.
func (r *Revocations) read(ctx context.Context, users []string, channels ...string) (byChannel, time.Time, error) {
	var ids []string
	for _, user := range users {
		for _, channel := range channels {
			ids = append(ids, store.Join(user, channel))
		}
	}
	records, clock, err := r.table.Get(ctx, ids...)
	var latest byChannel // most users have none
	for i, found := range records {
		if found == nil {
			continue
		}
		if latest == nil {
			latest = byChannel{}
		}
		channel := channels[i%len(channels)]
		latest[channel] = latest[channel].merge(found.Revocation)
	}
	return latest, clock.Now, err
}

// follow calls changed with the revocations that any node makes, by user, until ctx ends. With missed, there may be others.
func (r *Revocations) follow(ctx context.Context, changed func(ctx context.Context, changes map[string]byChannel, missed bool) error) {
	r.table.Follow(ctx, r.following, func(ctx context.Context, ids []string, missed bool) error {
		records, _, err := r.table.Get(ctx, ids...)
		if err != nil {
			return err
		}
		changes := map[string]byChannel{}
		for i, found := range records {
			user, channel := store.Split(ids[i])
			if changes[user] == nil {
				changes[user] = byChannel{}
			}
			changes[user][channel] = cmp.Or(found, &storedRevocation{}).Revocation
		}
		return changed(ctx, changes, missed)
	})
}
