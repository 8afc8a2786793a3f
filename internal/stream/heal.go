package stream

import (
	"context"
	"time"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/work"
)

const (
	// holeWait is how long the bus has to fill a hole before history is read.
	holeWait = 50 * time.Millisecond
	// lossWait is how long it has when history cannot fill the hole either. A burst larger than
	// the history, published through two nodes at once, is such a hole for a moment.
	lossWait = 2 * time.Second
	// lateWait is how long after a loss the bus may still bring pushes of the history that was lost.
	lateWait = 30 * time.Second
	// outageWait is the pause after a read that failed.
	outageWait = 500 * time.Millisecond
)

func (c *channel) ailsLocked() bool {
	return c.opened && !c.closed && (c.doubted || c.known > c.at.Seq)
}

func (c *channel) healLocked() {
	if !c.healing && c.ailsLocked() {
		c.healing = true
		c.streams.crew.Go((&healer{channel: c}).run)
	}
}

// A healer brings one channel in line with history, and then ends.
type healer struct {
	*channel
	stuckAt    push.Position // where history was found to have dropped what comes next
	stuckSince time.Time
}

func (h *healer) run(ctx context.Context) {
	for {
		goal, ails := h.goal()
		if !ails || !work.Sleep(ctx, holeWait) {
			return
		}
		if err := h.round(ctx, goal); err != nil {
			h.mu.Lock()
			h.doubted = true
			h.mu.Unlock()
			work.Sleep(ctx, outageWait)
		}
	}
}

// goal returns the number that the channel should reach by itself within holeWait.
func (h *healer) goal() (goal uint64, ails bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.healing = h.ailsLocked(); !h.healing {
		h.held = h.held.discard()
	}
	return h.known, h.healing
}

func (h *healer) round(ctx context.Context, goal uint64) error {
	h.mu.Lock()
	from, epoch, doubted, told := h.at, h.epoch, h.doubted, time.Since(h.toldAt) < lateWait
	h.doubted = false
	h.mu.Unlock()
	if from.Seq >= goal && !doubted {
		return nil
	}

	// No further than the goal: what lies beyond is on the bus, and would then look suspiciously late.
	page, err := h.streams.read(ctx, h.target, from.Seq, int(min(max(goal, from.Seq+1)-from.Seq, maxPage)))
	if err != nil {
		return err
	}
	found := judge(from, page)
	if page.Head.Epoch != epoch {
		found = diverged
		if page, err = h.streams.read(ctx, h.target, 0, maxPage); err != nil {
			return err
		}
	} else if page.Head.Seq < goal && !told {
		found = diverged // history lacks a push that was announced
	}
	if found == dropped && !h.waitedOut(ctx, from) {
		return nil
	}
	h.apply(from, goal, page, found)
	return nil
}

// waitedOut gives the bus time to bring what follows p, and reports whether it has had enough.
func (h *healer) waitedOut(ctx context.Context, p push.Position) bool {
	if h.stuckSince.IsZero() || !h.stuckAt.Same(p) {
		h.stuckAt, h.stuckSince = p, time.Now()
	}
	if time.Since(h.stuckSince) < lossWait {
		work.Sleep(ctx, lossWait/8)
		return false
	}
	h.streams.Bus.CatchUp(ctx)
	return true
}

func (h *healer) apply(from push.Position, goal uint64, page store.Page, found verdict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
	case found == continues:
		if from.Seq < goal {
			h.advanceLocked(page.Entries)
		}
		h.held.dropThrough(h.at.Seq)
		if page.Head.Seq < goal {
			h.forgetLocked(page.Head)
		}
	case !h.at.Same(from):
		h.doubted = true // the bus has moved the channel on, so the verdict is out of date
	default:
		h.resetLocked(page, found)
	}
}

// resetLocked tells the subscribers of a loss, and goes on from as far back as is safe.
func (c *channel) resetLocked(page store.Page, found verdict) {
	if page.Head.Epoch != c.epoch {
		c.fetched = 0
	}
	to := page.Head.Position
	if len(page.Entries) > 0 {
		to = page.Entries[0].Before(page.Head.Now)
	}
	for to.Seq > c.fetched {
		e, ok := c.held.get(to.Seq)
		if !ok || !e.Same(to) {
			break
		}
		to = e.Before(page.Head.Now)
	}

	c.moveLocked(to, page.Head)
	c.recent = c.recent.discard()
	c.streams.Fanout(string(c.target), c.resetFrameLocked())
	c.fetched = to.Seq
	c.advanceLocked(page.Entries)
	c.held.dropThrough(c.at.Seq)
	if found == diverged {
		c.gone, c.toldAt = 0, time.Now()
		c.forgetLocked(page.Head)
	}
}

// forgetLocked drops what was heard, which may be of a lost history. The next round asks afresh.
func (c *channel) forgetLocked(head store.Head) {
	c.held, c.known, c.doubted = c.held.discard(), head.Seq, true
}
