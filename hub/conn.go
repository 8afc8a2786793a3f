package hub

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Handler hears from one connection. It is called with no lock of the hub
// held, and never from inside a method of [Hub] or [Conn].
type Handler interface {
	// Message is called for each text message, one at a time and in order.
	// The text is valid UTF-8 and must not be kept after the call. Blocking
	// delays only this connection's later messages.
	Message(text []byte)

	// Closed is called once, after the last Message, as soon as either side
	// closes the connection.
	Closed()
}

type state uint8

const (
	open    state = iota
	closing       // the close frame is queued or sent, and nothing may follow it
	gone          // the socket is closed
)

// A Conn is one WebSocket connection, or one event stream.
type Conn struct {
	// Fixed once Upgrade returns.
	hub         *Hub
	shard       *shard
	id          uint64
	socket      net.Conn
	fd          int  // for direct system calls, under mu and until gone; noFD on the portable path
	deflate     bool // the client agreed to permessage-deflate
	tooSlowCode uint16
	wire        *wire     // nil for an event stream
	stream      *response // nil for a WebSocket

	queued    atomic.Bool  // the connection is in its shard's list
	lastHeard atomic.Int64 // Hub.now at the last read, or notListening

	mu               sync.Mutex
	state            state
	handler          Handler
	subscriptions    []*subscription
	outbox           []*run
	unsent           int64         // bytes in outbox
	drained          chan struct{} // made by Drained, closed when little is unsent
	inHandler        bool          // Handler.Message is running, so Handler.Closed must wait
	writing          bool          // a goroutine of its own writes to the socket
	watched          bool          // fd has been added to the poller
	halfDone         bool          // one of reading and writing has ended
	name             uint64        // the hash of what SetName was given; zero without one
	hasLatest        bool          // some subscription may have a latest run that waits for room
	shortKernelQueue bool          // shortenKernelQueue has been called
	lingering        *time.Timer   // aborts a closing connection whose client does not hang up
	status           *closeError   // nil unless a close frame was queued
}

func (h *Hub) newConn(socket net.Conn) *Conn {
	c := &Conn{hub: h, socket: socket, fd: descriptor(socket), tooSlowCode: closeTooSlow}
	c.lastHeard.Store(notListening)
	return c
}

// launch adds a new connection to the hub and queues the answer to its request, unless the hub is closed.
func (h *Hub) launch(c *Conn, handshake []byte) (*Conn, error) {
	c.queueLocked(&run{frames: handshake}) // nobody else knows c yet
	if !h.add(c) {
		c.dequeueLocked(len(c.outbox))
		_ = c.socket.Close()
		return nil, errors.New("hub: closed")
	}
	c.wake()
	return c, nil
}

// Start begins reading and returns. It must be called exactly once, even on a
// connection that is already closed. All other methods work before it.
func (c *Conn) Start(handler Handler) {
	if c.stream == nil {
		c.lastHeard.Store(c.hub.now())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handler = handler
	if c.state != gone && !c.parkLocked() {
		c.hub.goroutines.Go(c.read)
	}
	if c.state != open {
		go c.reportClosed()
	}
}

// Send queues text messages, and keeps none of the slices. They must be valid
// UTF-8. They follow all that was sent or published to the connection before
// the call, and precede all that comes after. Once closed, Send does nothing.
func (c *Conn) Send(messages ...[]byte) { c.send(messages, false) }

// SendControl is [Conn.Send] for a protocol's own messages, such as replies, which [Stats] does not count as deliveries.
func (c *Conn) SendControl(messages ...[]byte) { c.send(messages, true) }

func (c *Conn) send(messages [][]byte, control bool) {
	runs := make([]*run, 0, 4)
	for len(messages) > 0 {
		r := new(run)
		messages = r.fill(messages)
		if !control {
			r.deliveries = r.messages
		}
		if c.deflate {
			r = r.deflated()
		}
		runs = append(runs, r)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != open {
		return
	}
	c.catchUpLocked()
	for _, r := range runs {
		c.queueLocked(r)
	}
	c.wake()
}

// Subscribe makes the connection get exactly those messages that are published
// to the topic after the call. It does nothing if subscribed or closed.
//
// Each write looks at all of a connection's topics, which suits hundreds of
// them but not tens of thousands.
func (c *Conn) Subscribe(topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == open && c.findLocked(topic) < 0 {
		c.subscriptions = append(c.subscriptions, c.hub.topics.join(topic, c))
	}
}

// Unsubscribe ends a subscription. What was published before the call still
// arrives, ahead of anything sent after it.
func (c *Conn) Unsubscribe(topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.findLocked(topic)
	if i < 0 {
		return
	}
	c.hub.topics.leave(c.subscriptions[i])
	c.collectLocked()
	c.queueLatestLocked()
	c.subscriptions = slices.Delete(c.subscriptions, i, i+1)
	c.wake()
}

func (c *Conn) findLocked(topic string) int {
	return slices.IndexFunc(c.subscriptions, func(s *subscription) bool { return s.topic.name == topic })
}

// Drained waits until little is unsent, so that a long replay can go at the
// client's pace. It returns [net.ErrClosed] if the connection is closed, and
// the context's error if that ends first.
func (c *Conn) Drained(ctx context.Context) error {
	for ctx.Err() == nil {
		c.mu.Lock()
		isOpen, hasRoom := c.state == open, c.hasRoomLocked()
		if isOpen && !hasRoom && c.drained == nil {
			c.drained = make(chan struct{})
		}
		drained := c.drained
		c.mu.Unlock()

		if !isOpen {
			return net.ErrClosed
		}
		if hasRoom {
			return nil
		}
		select {
		case <-drained:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// HasRoom reports whether the connection is open and [Conn.Drained] would return at once.
func (c *Conn) HasRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state == open && c.hasRoomLocked()
}

func (c *Conn) currentState() state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}
