package hub

import (
	"slices"
)

const (

	// littleUnsent is where Drained lets a sender go on.
	littleUnsent = 256 << 10

	// keptOutbox is the largest capacity that an empty outbox keeps.
	keptOutbox = 16
)

// collectLocked moves the sealed runs of the connection's topics to its outbox.
func (c *Conn) collectLocked() {
	for _, s := range c.subscriptions {
		for r := s.next(); r != nil; r = s.next() {
			if r.options == nil && !s.hasLatest() {
				c.queueLocked(r)
			} else {
				c.collectWithOptionsLocked(s, r)
			}
		}
	}
}

// catchUpLocked collects all that has been published, even what still gathers.
func (c *Conn) catchUpLocked() {
	for _, s := range c.subscriptions {
		s.topic.seal()
	}
	c.collectLocked()
}

// queueControl queues a frame that need not keep its order with messages.
func (c *Conn) queueControl(r *run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == open {
		c.queueLocked(r)
		c.wake()
	}
}

func (c *Conn) queueLocked(r *run) {
	if c.stream != nil && !c.hasIDs() && r.messages > 0 {
		r = c.stream.sharedEvents(r)
	}
	c.outbox = append(c.outbox, r)
	c.unsent += int64(len(r.frames))
	c.hub.hold(r)
}

// hold counts a run as unsent, once however many connections it waits for.
func (h *Hub) hold(r *run) {
	if r.holders.Add(1) == 1 {
		h.unsent.Add(int64(len(r.frames)))
	}
}

func (h *Hub) release(r *run) {
	if r.holders.Add(-1) == 0 {
		h.unsent.Add(-int64(len(r.frames)))
	}
}

// sentLocked counts the first runs of the outbox as one write, and removes them.
func (c *Conn) sentLocked(count int) {
	var messages uint64
	for _, r := range c.outbox[:count] {
		messages += uint64(r.deliveries)
	}
	c.hub.deliveries.Add(messages)
	c.hub.writes.Add(1)
	c.dequeueLocked(count)
}

func (c *Conn) dequeueLocked(count int) {
	for _, r := range c.outbox[:count] {
		c.unsent -= int64(len(r.frames))
		c.hub.release(r)
	}
	c.outbox = slices.Delete(c.outbox, 0, count)
	if len(c.outbox) == 0 && cap(c.outbox) > keptOutbox {
		c.outbox = nil
	}
	if c.hasRoomLocked() {
		c.releaseWaitersLocked()
	}
}

func (c *Conn) hasRoomLocked() bool {
	return c.unsent <= min(littleUnsent, c.hub.config.MaxUnsent/4)
}

func (c *Conn) releaseWaitersLocked() {
	if c.drained != nil {
		close(c.drained)
		c.drained = nil
	}
}

// dropSlowLocked closes the connection as too slow, and drops all that waits
// ahead of the close frame. One that is closing already keeps its own code.
func (c *Conn) dropSlowLocked() {
	if c.state == open {
		c.hub.closedSlow.Add(1)
		c.closeLocked(int(c.tooSlowCode), "too slow: reconnect and resume")
	}
	c.dequeueLocked(max(len(c.outbox)-1, 0))
}
