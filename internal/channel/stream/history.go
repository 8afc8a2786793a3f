package stream

import (
	"context"
	"math"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A continuity is how history continues from a position.
type continuity int

const (
	continues continuity = iota // nothing is missing after the position
	dropped                     // entries after it are no longer kept
	diverged                    // the store has lost data, and does not lead through the position
)

// classify says how history continues from p. The page must have been read after p, with a limit of at least one.
func classify(p model.Position, page store.Page) continuity {
	switch {
	case page.Head.Same(p):
		return continues
	case page.Head.Seq <= p.Seq:
		return diverged
	case len(page.Entries) == 0 || page.Entries[0].Seq > p.Seq+1:
		return dropped
	case page.Entries[0].Follows(p):
		return continues
	default:
		return diverged
	}
}

// A Page is a part of a target's history, for a backend to read.
type Page struct {
	Entries []model.Entry
	Head    model.Position
	// Reset says that some pushes after the cursor are gone. Entries has those that are left.
	Reset bool
}

// Read returns up to limit entries after the cursor, or with none from the oldest that is kept.
func (s *Streams) Read(ctx context.Context, target model.Target, since string, limit int) (Page, error) {
	from, readable := target.Position(since)
	if !readable {
		from = model.Position{}
	}
	page, err := s.read(ctx, target, from.Seq, upTo(max(limit, 1)))
	if err != nil {
		return Page{}, err
	}
	found := classify(from, page)
	if found == diverged && from.Seq > 0 {
		if page, err = s.readAfterLoss(ctx, target, from, page, limit); err != nil {
			return Page{}, err
		}
	}
	entries := page.Entries[:min(limit, len(page.Entries))]
	lost := found != continues || from.Seq == 0 && from.At <= page.Head.Horizon || hasGap(entries, page.Head.Position)
	return Page{Entries: entries, Head: page.Head.Position, Reset: since != "" && lost}, nil
}

// readAfterLoss takes a page that does not follow the position. If the position is in history, the
// loss came right after it and the page stands. Otherwise reading starts over.
func (s *Streams) readAfterLoss(ctx context.Context, target model.Target, from model.Position, page store.Page, limit int) (store.Page, error) {
	before, err := s.read(ctx, target, from.Seq-1, upTo(1))
	if err != nil || len(before.Entries) > 0 && before.Entries[0].Same(from) {
		return page, err
	}
	return s.read(ctx, target, 0, upTo(max(limit, 1)))
}

// hasGap reports whether pushes were lost among the entries, or between the last and the head.
func hasGap(entries []model.Entry, head model.Position) bool {
	for i, e := range entries {
		if i > 0 && !e.Follows(entries[i-1].Position) || e.Seq == head.Seq && !e.Same(head) {
			return true
		}
	}
	return false
}

// ReadBefore returns the newest pushes before the one with the given cursor, or with none the
// newest of all, and reports whether older ones are kept.
func (s *Streams) ReadBefore(ctx context.Context, target model.Target, cursor string, limit store.Limit) (page Page, more bool, err error) {
	at, readable := target.Position(cursor)
	before := uint64(math.MaxUint64)
	if cursor != "" {
		before = at.Seq
		if err := s.checkCursor(ctx, target, at, readable); err != nil {
			return Page{}, false, err
		}
	}
	read, err := s.readBefore(ctx, target, before, limit)
	return Page{Entries: read.Entries, Head: read.Head.Position}, read.Older, err
}

// checkCursor refuses a position that history shows to be none of its own.
func (s *Streams) checkCursor(ctx context.Context, target model.Target, at model.Position, readable bool) error {
	if readable && at.Seq > 0 {
		page, err := s.read(ctx, target, at.Seq-1, upTo(1))
		if err != nil {
			return err
		}
		differs := len(page.Entries) > 0 && page.Entries[0].Seq == at.Seq && !page.Entries[0].Same(at) && !page.Head.Same(at)
		readable = at.Seq <= page.Head.Seq && !differs
	}
	if !readable {
		return model.Invalid.Errorf("before is not the cursor of a push in this channel's history; leave it out to start from the newest")
	}
	return nil
}
