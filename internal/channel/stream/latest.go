package stream

import (
	"cmp"
	"context"
	"math"

	"github.com/thump/thump/internal/channel/fanout"
	"github.com/thump/thump/internal/model"
)

// A channel with the rule Latest has no gaps to fill. Whoever is behind, a subscriber or the node
// itself, goes straight to the newest push, and is reset only if that is no longer kept.

// skipToHead moves the channel, which was at from and should reach goal, to the head of its history.
func (c *channel) skipToHead(ctx context.Context, from model.Position, goal uint64) error {
	page, err := c.streams.readBefore(ctx, c.target, math.MaxUint64, upTo(1))
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || !c.lastSent.Same(from) {
		c.needsVerify = true // the bus has moved the channel on, so the page is out of date
		return nil
	}
	head := page.Head
	c.moveLocked(head.Position, head)
	c.recent, c.trimmed = c.recent.discard(), 0
	switch {
	case head.Same(from):
	case len(page.Entries) > 0 && page.Entries[0].Same(head.Position):
		c.streams.Metrics.Healed.Inc()
		c.deliverLocked(page.Entries[0])
	default:
		c.resetAllLocked()
	}
	c.advanceLocked(nil)
	c.pending.dropThrough(c.lastSent.Seq)
	if head.Seq < goal {
		c.discardPendingLocked(head)
	}
	return nil
}

// subscribeLatestLocked starts a subscriber from its cursor, which may be empty or unreadable.
func (sub *Subscription) subscribeLatestLocked(since string, confirm func(cursor string)) {
	c := sub.channel
	from, readable := c.target.Position(since)
	if !readable {
		from = model.Position{} // no history has this position, so a client that resumes from it gets the value
	}
	switch {
	case since == "" && c.lastSent.Seq == 0:
		confirm(c.target.Cursor(c.lastSent))
		sub.goLiveLocked()
	case from.Same(c.lastSent):
		confirm(since)
		sub.goLiveLocked()
	default:
		confirm(cmp.Or(since, c.target.Cursor(from)))
		sub.startReplayLocked(from)
		sub.replay.fresh = since == ""
	}
}

// sendLatest sends the push that the channel is at, which ends the replay.
func (r *replay) sendLatest(ctx context.Context, lastSent model.Position) error {
	c := r.sub.channel
	// No chain of entries ties the cursor to the value, and the client may know of a loss that this node has yet to notice.
	c.mu.Lock()
	r.awaitsVerify = !r.fresh && c.verified < r.verification
	c.mu.Unlock()
	if r.awaitsVerify {
		return nil
	}
	var entries []model.Entry
	if lastSent.Seq > 0 {
		var err error
		if entries, err = c.fetch(ctx, lastSent.Seq-1); err != nil {
			return err
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	newest, found := c.recent.get(c.lastSent.Seq) // a busy channel has moved on meanwhile
	if len(entries) > 0 && entries[0].Same(c.lastSent) {
		newest, found = entries[0], true
	}
	switch {
	case r.isOverLocked():
	case found && newest.Same(c.lastSent):
		r.sub.client.Send(func(encoder fanout.Encoder, frames *fanout.Frames) { r.encode(encoder, frames, newest) })
		r.sub.goLiveLocked()
	case !c.lastSent.Same(lastSent): // the next step fetches the newer value
	case r.fresh:
		r.sub.goLiveLocked()
	default:
		r.sub.resetLocked()
	}
	return nil
}
