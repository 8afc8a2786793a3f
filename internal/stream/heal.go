package stream

import (
	"context"
	"errors"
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

// A verdict is how history stands to a position.
type verdict int

const (
	continues verdict = iota // nothing is missing after the position
	dropped                  // entries after it are no longer kept
	diverged                 // the store has lost data, and does not lead through the position
)

// judge takes a page that was read after p, with a limit of at least one.
func judge(p push.Position, page store.Page) verdict {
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

var errAstray = errors.New("the channel follows a history that is lost")

// audit checks that history still leads through the channel's position, unless the audit with the
// given number, or a later one, has found so. If it does not, healing begins.
func (c *channel) audit(ctx context.Context, number uint64) error {
	c.recalling.Lock()
	defer c.recalling.Unlock()
	c.mu.Lock()
	if c.passed >= number {
		c.mu.Unlock()
		return nil
	}
	c.audits++
	at, epoch := c.at, c.epoch
	c.mu.Unlock()
	page, err := c.streams.read(ctx, c.target, at.Seq, 1)
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if page.Head.Epoch != epoch || judge(at, page) == diverged {
		c.doubted = true
		c.healLocked()
		return errAstray
	}
	c.passed = c.audits
	return nil
}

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
