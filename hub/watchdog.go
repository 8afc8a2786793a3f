package hub

import (
	"cmp"
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

// ticksAnInterval is how many groups the pings of one interval go out in.
const ticksAnInterval = 16

// watchdog is the one goroutine, with the one timer, that looks after every
// connection: it pings, and closes the silent and the furthest behind.
func (h *Hub) watchdog() {
	ticker := time.NewTicker(max(h.config.PingInterval/ticksAnInterval, time.Millisecond))
	defer ticker.Stop()
	// A process that was suspended has sent no pings, so its clients' silence counts only from its waking.
	suspension := int64(max(h.config.PingInterval/2, time.Second))
	tickedAt, wokeAt := h.now(), h.now()
	for tick := uint64(0); ; {
		select {
		case <-ticker.C:
			now := h.now()
			if now-tickedAt > suspension {
				wokeAt = now
			}
			tick, tickedAt = tick+1, now
			h.ping(tick%ticksAnInterval, now, wokeAt)
		case <-h.overfull:
			h.shed()
		case <-h.stop:
			return
		}
	}
}

// ping pings one group of the connections, and closes the silent of all groups.
func (h *Hub) ping(group uint64, now, wokeAt int64) {
	ping := &run{frames: []byte{pingFrame, 0}}
	silentSince := now - int64(2*h.config.PingInterval)
	for _, c := range h.snapshot() {
		switch {
		case max(c.lastHeard.Load(), wokeAt) < silentSince:
			c.dropSilent()
		case c.id%ticksAnInterval != group:
		case c.stream != nil:
			c.queueControl(c.stream.keepalive())
		default:
			c.queueControl(ping)
		}
	}
}

func (c *Conn) dropSilent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == open {
		c.hub.closedSilent.Add(1)
		c.closeLocked(websocket.CloseGoingAway, "no answer to pings")
	}
}

// shed drops the connections that are furthest behind until the rest fit.
func (h *Hub) shed() {
	type laggard struct {
		conn   *Conn
		unsent int64
	}
	var laggards []laggard
	for _, c := range h.snapshot() {
		c.mu.Lock()
		if c.writing && c.unsent > 0 {
			laggards = append(laggards, laggard{c, c.unsent})
		}
		c.mu.Unlock()
	}
	slices.SortFunc(laggards, func(a, b laggard) int { return cmp.Compare(b.unsent, a.unsent) })

	for _, l := range laggards {
		if h.unsent.Load() <= h.config.MaxUnsentTotal {
			return
		}
		l.conn.mu.Lock()
		l.conn.dropSlowLocked()
		l.conn.mu.Unlock()
	}
}
