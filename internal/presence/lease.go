package presence

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
)

const (
	leaseTime     = 8 * time.Second
	renewInterval = 2 * time.Second
	reapInterval  = time.Second
	// steadyTime is how long a node must have reached the store before it takes others for dead.
	// After an outage of the store every lease has run out, and all nodes need the time to renew.
	steadyTime = 4 * time.Second
	// afterlife is how long a lease's seats are looked for, in case a write of its node lands late.
	afterlife = time.Minute

	leaseIndex = "leases"
)

// A Node is what a node says of itself.
type Node struct {
	ID                  string    `json:"id"`
	Version             string    `json:"version"`
	StartedAt           time.Time `json:"started_at"`
	Draining            bool      `json:"draining"`
	Connections         int64     `json:"connections"`
	Channels            int       `json:"channels"`
	PushesPerSecond     float64   `json:"pushes_per_second"`
	DeliveriesPerSecond float64   `json:"deliveries_per_second"`
	AttemptsPerSecond   float64   `json:"attempts_per_second"`
}

// A lease vouches for the seats that name its id, which is called a term. A node whose lease was
// retired or lost starts a new term, and so never races with those who clear away the old one.
type lease struct {
	Node     Node      `json:"node"`
	Until    time.Time `json:"until"`
	Renewals int       `json:"renewals"` // shows its holder when the store was rolled back
	Retired  bool      `json:"retired,omitempty"`
}

func leaseEntries(term string, l *lease) []store.Entry {
	return []store.Entry{store.Timed(leaseIndex, l.Until, term)}
}

// holder is what a node remembers of its lease.
type holder struct {
	renewals int // owned by renew

	mu                     sync.Mutex
	steadySince, renewedAt time.Time
}

func (h *holder) renewed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.renewedAt) > steadyTime {
		h.steadySince = time.Now()
	}
	h.renewedAt = time.Now()
}

func (h *holder) steady() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.steadySince) >= steadyTime && time.Since(h.renewedAt) <= steadyTime
}

func (t *Tracker) renew(ctx context.Context) error {
	// Only this goroutine writes t.term.
	next, lapsed := lease{Node: t.Report(), Renewals: t.holder.renewals + 1}, false
	err := t.leases.Edit(ctx, t.term, func(tx *store.Tx[lease]) {
		stored := cmp.Or(tx.Value, &lease{})
		if lapsed = stored.Retired || stored.Renewals < t.holder.renewals; !lapsed {
			next.Until = tx.Now.Add(leaseTime)
			tx.Put(next)
		}
	})
	if err != nil {
		return err
	}
	if !lapsed {
		t.holder.renewals = next.Renewals
		t.holder.renewed()
		return nil
	}

	// The old term's seats stay a moment, so that a user who is seated again in time never left.
	if err := t.retire(ctx, t.term, steadyTime); err != nil {
		return err
	}
	t.Log.Warn("this node's lease had lapsed; registering its users again")
	t.mu.Lock()
	t.former, t.term, t.holder.renewals = t.term, push.NewID(), 0
	ids := slices.Collect(maps.Keys(t.local))
	t.mu.Unlock()
	t.saveLater(ids...)
	return t.renew(ctx)
}

func (t *Tracker) retire(ctx context.Context, term string, after time.Duration) error {
	return t.leases.Edit(ctx, term, func(tx *store.Tx[lease]) { tx.Put(lease{Retired: true, Until: tx.Now.Add(after)}) })
}

// reap empties the seats of the leases that have run out. Any node may, and several at once.
func (t *Tracker) reap(ctx context.Context) error {
	if !t.holder.steady() {
		return nil
	}
	return t.leases.WalkDue(ctx, leaseIndex, 0, func(terms []string) error {
		for _, term := range terms {
			if err := t.reapTerm(ctx, term); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Tracker) reapTerm(ctx context.Context, term string) error {
	var over, forgotten bool
	err := t.leases.Edit(ctx, term, func(tx *store.Tx[lease]) {
		if over = tx.Value != nil && tx.Value.Until.Before(tx.Now); over {
			if forgotten = tx.Value.Until.Add(afterlife).Before(tx.Now); !tx.Value.Retired {
				tx.Put(lease{Retired: true, Until: tx.Value.Until})
			}
		}
	})
	if err != nil || !over {
		return err
	}
	err = t.seats.Walk(ctx, termIndex(term), func(ids []string) error {
		return t.seats.Update(ctx, ids, func(i int, tx *store.Tx[seat]) { t.reseat(tx, ids[i], "", map[string]int{term: 0}) })
	})
	if err != nil || !forgotten {
		return err
	}
	return t.leases.Edit(ctx, term, (*store.Tx[lease]).Delete)
}

// Nodes returns the nodes whose lease holds, by id.
func (t *Tracker) Nodes(ctx context.Context) ([]Node, error) {
	nodes := []Node{}
	err := t.leases.Walk(ctx, leaseIndex, func(members []string) error {
		leases, clock, err := t.leases.Get(ctx, store.IDs(members)...)
		for _, l := range leases {
			if l != nil && !l.Retired && l.Until.After(clock.Now) {
				nodes = append(nodes, l.Node)
			}
		}
		return err
	})
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
	return nodes, err
}
