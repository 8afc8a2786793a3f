package presence

import (
	"context"
	"maps"
	"time"

	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
)

const (
	// offlineGrace is how long a user may be gone without the backend being told, as in a page reload.
	offlineGrace    = 5 * time.Second
	offlineInterval = 500 * time.Millisecond

	leavingIndex = "leaving"
)

// A seat is a user's place in one presence channel, or with no channel the user's being online.
// It exists from the first connection until the last has gone and the backend has been told.
type seat struct {
	Terms     map[string]int `json:"terms,omitempty"` // connections, by the lease of their node
	Info      string         `json:"info,omitempty"`  // JSON
	OfflineAt time.Time      `json:"offline_at,omitzero"`
}

func seatID(channel, user string) string { return store.Join(channel, user) }
func termIndex(term string) string       { return "seats:" + term }
func membersIndex(channel string) string { return "members:" + channel }

func seatEntries(id string, s *seat) (entries []store.Entry) {
	for term := range s.Terms {
		entries = append(entries, store.Entry{Index: termIndex(term), Member: id})
	}
	if channel, user := store.Split(id); channel != "" {
		entries = append(entries, store.Entry{Index: membersIndex(channel), Member: user})
	} else if len(s.Terms) == 0 {
		entries = append(entries, store.Timed(leavingIndex, s.OfflineAt, id))
	}
	return entries
}

// announcing reports whether the backend hears of users coming and going.
func (t *Tracker) announcing() bool {
	return t.Outbox.Wanted(events.UserOnline) || t.Outbox.Wanted(events.UserOffline)
}

// reseat sets the connections that a seat has under some leases.
func (t *Tracker) reseat(tx *store.Tx[seat], id, info string, connections map[string]int) {
	before := seat{Info: info}
	if tx.Value != nil {
		before = *tx.Value
	}
	after := seat{Terms: map[string]int{}, Info: before.Info}
	maps.Copy(after.Terms, before.Terms)
	maps.Copy(after.Terms, connections)
	maps.DeleteFunc(after.Terms, func(_ string, n int) bool { return n == 0 })
	if maps.Equal(before.Terms, after.Terms) {
		return
	}

	channel, user := store.Split(id)
	came, went := tx.Value == nil, len(after.Terms) == 0
	switch {
	case channel != "" && (came || went):
		tx.Note()
	case came:
		tx.Also(t.userEvent(events.UserOnline, tx.Now, user))
	case went && t.announcing():
		after.OfflineAt, went = tx.Now.Add(offlineGrace), false
	}
	if went {
		tx.Delete()
	} else {
		tx.Put(after)
	}
}

func (t *Tracker) announceOffline(ctx context.Context) error {
	return t.seats.Sweep(ctx, leavingIndex, func(id string, tx *store.Tx[seat]) {
		if len(tx.Value.Terms) == 0 && !tx.Now.Before(tx.Value.OfflineAt) {
			_, user := store.Split(id)
			tx.Delete()
			tx.Also(t.userEvent(events.UserOffline, tx.Now, user))
		}
	}, t.Outbox.Nudge)
}

func (t *Tracker) userEvent(kind events.Type, now time.Time, user string) []store.Op {
	return t.Outbox.Add(kind, now, push.Write(nil).String("user", user).End())
}
