// Package presence knows who is connected across the cluster, who is in each presence channel,
// and which nodes live. A node writes a record when a user comes or goes and renews one lease for
// all of them, so an idle connection costs the store nothing. The package knows nothing of grants.
package presence

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/thump/thump/internal/batch"
	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/work"
)

// Config is what a tracker works with.
type Config struct {
	Records store.Records
	Outbox  *events.Outbox
	// Fanout is hub.Hub.Publish.
	Fanout func(topic string, frames ...[]byte)
	// Report describes this node. It is called at each renewal of the lease, one call at a time.
	Report func() Node
	Log    *slog.Logger
}

// A Tracker is this node's part in presence.
type Tracker struct {
	Config
	crew       *work.Crew
	seats      *store.Table[seat]
	leases     *store.Table[lease]
	unsaved    work.Nudge
	refreshing batch.Group[change, struct{}]
	holder     holder

	mu     sync.Mutex
	term   string              // the id of this node's lease
	former string              // the one before, if that lapsed
	local  map[string]local    // by seat id
	dirty  map[string]struct{} // seats whose record may not say what local does
	rooms  map[string]*room
}

// local is this node's share of a seat.
type local struct {
	connections int
	info        string
}

// New takes a lease, and keeps it until Close.
func New(config Config) *Tracker {
	t := &Tracker{
		Config:  config,
		crew:    work.NewCrew(),
		seats:   store.NewTable(config.Records, "seat", seatEntries),
		leases:  store.NewTable(config.Records, "lease", leaseEntries),
		unsaved: work.NewNudge(),
		term:    push.NewID(),
		local:   map[string]local{},
		dirty:   map[string]struct{}{},
		rooms:   map[string]*room{},
	}
	t.refreshing.Flush = t.refresh
	t.crew.Every(renewInterval, nil, t.renew)
	t.crew.Every(reapInterval, nil, t.reap)
	t.crew.Every(time.Hour, t.unsaved, t.saveDirty)
	if t.announcing() {
		t.crew.Every(offlineInterval, nil, t.announceOffline)
	}
	t.crew.Go(func(ctx context.Context) { t.seats.Follow(ctx, t.seatsChanged) })
	return t
}

// Close gives up the lease. What cannot be stored before ctx ends is left to the other nodes.
func (t *Tracker) Close(ctx context.Context) {
	t.crew.Stop()
	if t.saveDirty(ctx) == nil {
		_ = t.retire(ctx, t.term, 0)
	}
}

// Enter counts a connection of the user's, until Leave. It waits for the store, but if that fails
// the connection is recorded later.
func (t *Tracker) Enter(ctx context.Context, user string) { _ = t.sit(ctx, seatID("", user), "") }

// Leave undoes Enter.
func (t *Tracker) Leave(user string) { t.stand(seatID("", user)) }

// Connections returns how many connections the user has on all nodes.
func (t *Tracker) Connections(ctx context.Context, user string) (total int, err error) {
	seats, _, err := t.seats.Get(ctx, seatID("", user))
	if err != nil || seats[0] == nil {
		return 0, err
	}
	for _, connections := range seats[0].Terms {
		total += connections
	}
	return total, nil
}

func (t *Tracker) sit(ctx context.Context, id, info string) error {
	t.mu.Lock()
	t.local[id] = local{t.local[id].connections + 1, info}
	t.mu.Unlock()
	return t.save(ctx, []string{id})
}

func (t *Tracker) stand(id string) {
	t.mu.Lock()
	here := t.local[id]
	if here.connections--; here.connections > 0 {
		t.local[id] = here
	} else {
		delete(t.local, id)
	}
	t.mu.Unlock()
	t.saveLater(id)
}

func (t *Tracker) saveLater(ids ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		t.dirty[id] = struct{}{}
	}
	t.unsaved.Give()
}

// save writes this node's share of the seats as it is at that moment, not as a step up or down,
// so saving twice or late does no harm.
func (t *Tracker) save(ctx context.Context, ids []string) error {
	err := t.seats.Update(ctx, ids, func(i int, tx *store.Tx[seat]) {
		t.mu.Lock()
		here, term, former := t.local[ids[i]], t.term, t.former
		t.mu.Unlock()
		t.reseat(tx, ids[i], here.info, map[string]int{former: 0, term: here.connections})
	})
	if err != nil {
		t.saveLater(ids...)
	}
	t.Outbox.Nudge()
	return err
}

func (t *Tracker) saveDirty(ctx context.Context) error {
	t.mu.Lock()
	ids := slices.Collect(maps.Keys(t.dirty))
	t.dirty = map[string]struct{}{}
	t.mu.Unlock()
	for len(ids) > 0 {
		page := ids[:min(len(ids), 1000)]
		ids = ids[len(page):]
		if err := t.save(ctx, page); err != nil {
			t.saveLater(ids...)
			return err
		}
	}
	return nil
}
