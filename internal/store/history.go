package store

import (
	"context"
	"time"

	"github.com/thump/thump/internal/push"
)

const (
	// repeatWindow is how long a push's key is remembered.
	repeatWindow = 5 * time.Minute
	// headGrace is how long a head outlives its entries: the promised day, and room between renewals.
	headGrace = 30 * time.Hour
	// pageBytes ends a page: the entry that reaches it is the last.
	pageBytes = 1 << 20
)

// A History keeps the latest pushes of each target, in order.
type History interface {
	// Append adds the items in order. One whose key its target saw in the last five minutes is not added.
	Append(ctx context.Context, items []Item) ([]Appended, error)
	// Read returns up to limit of the entries that are kept and have a number above after.
	Read(ctx context.Context, target push.Target, after uint64, limit int) (Page, error)
	// Heads returns where each target's history ends.
	Heads(ctx context.Context, targets []push.Target, touch Touch) ([]Head, error)
	// Stamp returns a text that stays the same for as long as no head moves.
	Stamp(ctx context.Context) (string, error)
}

// Retention says how much of each history is kept. The oldest entries go first.
type Retention struct {
	Size  int
	Bytes int64
	TTL   time.Duration
}

func (r Retention) headTTL() time.Duration { return r.TTL + headGrace }

// An Item is a push on its way into history.
type Item struct {
	Target push.Target
	Key    string
	Body   []byte
	// Generated says that the key is ours. A store that is short of room may leave it unrecorded.
	Generated bool
}

// Appended is what became of an item. If the entry has no body it has only its position, which
// for a repeat is the first one's.
type Appended struct {
	push.Entry
	Repeat bool
}

// A Head is the end of a history. Times are by the store's clock, in Unix milliseconds.
type Head struct {
	push.Position
	Epoch uint64 // changes when the store loses everything
	Now   int64
	// Horizon is how far back the store can vouch for the origin: before it, a whole history may
	// have come and gone.
	Horizon int64
}

// newHead fills in the origin, for a history that has no entry yet.
func newHead(p push.Position, epoch uint64, now, horizon int64) Head {
	if p.Seq == 0 {
		p = push.Position{Tag: epoch, At: now}
	}
	return Head{Position: p, Epoch: epoch, Now: now, Horizon: horizon}
}

// A Page is a run of entries, and the head at the moment they were read.
type Page struct {
	Head    Head
	Entries []push.Entry
}

// A Touch says what reading a head does to it.
type Touch string

// The touches.
const (
	Look   Touch = "look"   // nothing
	Renew  Touch = "renew"  // a head that is stored lives for another day
	Create Touch = "create" // also stores the head of an unused target, which stops its horizon from moving
)
