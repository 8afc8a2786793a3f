package stream

import (
	"context"
	"sync"
	"time"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
)

// A channel is this node's view of one target. It hands the hub each entry that follows the last.
type channel struct {
	streams *Streams
	target  push.Target
	users   int // under Streams.mu

	recalling sync.Mutex // held while history is read for a replay, so that one read serves many

	mu             sync.Mutex
	opened, closed bool
	healing        bool          // a goroutine runs heal
	doubted        bool          // something suggests that history no longer leads to at
	at             push.Position // what live subscribers have seen
	epoch          uint64
	horizon        int64  // see store.Head
	known          uint64 // history is said to have reached this number
	fetched        uint64 // entries up to this number may be on the bus although at is past them
	gone           uint64 // history has dropped the entries up to this number
	audits, passed uint64 // how many have begun, and the number of the last that found nothing wrong
	openedAt       time.Time
	toldAt         time.Time // when the subscribers were last reset because the store had lost data
	held           *stash    // entries from the bus that did not follow
	recent         *stash    // entries that replays share; nil unless there has just been one
}

// open finds where the target's history ends. What the bus brought meanwhile has been held.
func (c *channel) open(ctx context.Context) error {
	c.mu.Lock()
	opened := c.opened
	c.mu.Unlock()
	if opened {
		return nil
	}
	heads, err := c.streams.renewing.Do(ctx, c.target)
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.opened {
		c.opened, c.openedAt, c.fetched = true, time.Now(), heads[0].Seq
		c.moveLocked(heads[0].Position, heads[0])
		c.advanceLocked(nil)
		c.held.dropThrough(c.at.Seq)
		c.healLocked()
	}
	return nil
}

func (c *channel) moveLocked(to push.Position, head store.Head) {
	c.at, c.epoch, c.horizon = to, head.Epoch, head.Horizon
}

func (c *channel) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.held, c.recent = c.held.discard(), c.recent.discard()
}

// receive takes an entry from the bus.
func (c *channel) receive(e push.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
	case c.opened && e.Follows(c.at):
		c.deliverLocked(e)
		c.advanceLocked(nil)
	case !e.Same(c.at):
		if c.held == nil {
			c.held = c.streams.newStash()
		}
		c.held.add(e)
		c.compareLocked(e.Position)
	}
}

// reach takes word that history has come at least as far as p.
func (c *channel) reach(p push.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.Seq > c.at.Seq {
		c.compareLocked(p)
	}
}

// compare takes a position that was the head of history a moment ago.
func (c *channel) compare(head push.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.compareLocked(head)
}

// compareLocked cannot tell a position behind ours that is merely late from one that a store
// handed out again after losing data. History decides.
func (c *channel) compareLocked(p push.Position) {
	if p.Seq > c.at.Seq {
		c.known = max(c.known, p.Seq)
	} else if c.opened && !p.Same(c.at) {
		c.doubted = true
	}
	c.healLocked()
}

// advanceLocked delivers all that follows, from what is held and from entries that were read.
func (c *channel) advanceLocked(read []push.Entry) {
	for {
		for len(read) > 0 && read[0].Seq <= c.at.Seq {
			read = read[1:]
		}
		if e, ok := c.held.get(c.at.Seq + 1); ok && e.Follows(c.at) {
			c.held.drop(e.Seq)
			c.deliverLocked(e)
		} else if len(read) > 0 && read[0].Follows(c.at) {
			c.fetched = read[0].Seq
			c.streams.Metrics.Healed.Inc()
			c.deliverLocked(read[0])
		} else {
			return
		}
	}
}

func (c *channel) deliverLocked(e push.Entry) {
	c.at = e.Position
	c.fanOut(e)
	if c.recent != nil {
		c.recent.add(e)
	}
}

var frameBuffers = sync.Pool{New: func() any { return new([1][]byte) }}

func (c *channel) fanOut(e push.Entry) {
	frames := frameBuffers.Get().(*[1][]byte)
	defer frameBuffers.Put(frames)
	frames[0] = c.target.AppendFrame(frames[0][:0], e)
	c.streams.Fanout(string(c.target), frames[:]...)
}

// resetFrameLocked tells a subscriber that pushes go on from where the channel is.
func (c *channel) resetFrameLocked() []byte {
	c.streams.Metrics.Resets.Inc()
	return push.Frame("reset").String("channel", c.target.Channel()).String("cursor", c.target.Cursor(c.at)).End()
}
