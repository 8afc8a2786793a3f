package hub

import (
	"bufio"
	"crypto/tls"
	"runtime"
	"slices"
	"sync"
)

const (
	// noFD marks the portable path, which uses only the methods of net.Conn. TLS writes that way too.
	noFD = -1

	// maxRunsAWrite is how many runs one direct write can carry.
	maxRunsAWrite = 256

	// littleUnsent is where Drained lets a sender go on.
	littleUnsent = 256 << 10

	// keptOutbox is the largest capacity that an empty outbox keeps.
	keptOutbox = 16

	// tlsRecord is the most that TLS puts in one record, and so in one write.
	tlsRecord = 16 << 10
)

// flush writes what waits for the connection, as far as that needs no waiting,
// and leaves the rest to a goroutine of the connection's own.
func (c *Conn) flush() {
	c.mu.Lock()
	c.collectLocked()
	refused := c.writing // the socket was offered bytes and has not taken them
	started := false
	if !c.writing && len(c.outbox) > 0 {
		var torn []byte
		if c.writesDirectly() && c.state == open {
			torn, refused = c.writeDirectLocked(), true
		}
		started = len(torn) > 0 || len(c.outbox) > 0
		if started {
			c.writing = true
			c.hub.goroutines.Go(func() { c.writeBlocking(torn) })
		}
	}
	if refused && c.unsent > c.hub.config.MaxUnsent {
		c.dropSlowLocked()
	}
	behind := c.unsent > 0
	c.mu.Unlock()

	if behind && c.hub.unsent.Load() > c.hub.config.MaxUnsentTotal {
		signal(c.hub.overfull)
	}
	if started && !c.writesDirectly() {
		// Let it run now. A pass then takes as long as its writes, which
		// sets the rest after it, and does not pile up goroutines.
		runtime.Gosched()
	}
}

func (c *Conn) writesDirectly() bool {
	_, secure := c.socket.(*tls.Conn)
	return c.fd != noFD && !secure && !c.hasIDs()
}

// writeDirectLocked writes until the outbox is empty or the socket is full. It
// returns the rest of the run that the socket took only a part of. The outbox
// thus holds whole runs only, and can be dropped without tearing a frame.
func (c *Conn) writeDirectLocked() (torn []byte) {
	for len(c.outbox) > 0 {
		offered := c.outbox[:min(len(c.outbox), maxRunsAWrite)]
		written := writeRuns(c.fd, offered)
		if written == 0 {
			return nil // full or broken; writeBlocking will learn which
		}
		count := 0
		for written > 0 {
			frames := offered[count].frames
			torn = frames[min(written, len(frames)):]
			written -= len(frames)
			count++
		}
		c.sentLocked(count)
		if len(torn) > 0 || count < len(offered) {
			return torn
		}
		c.queueLatestLocked()
	}
	return nil
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, tlsRecord) }}

// writeBlocking writes torn and then the outbox, until that is empty. It serves
// full sockets, closing ones, and all on the portable path.
func (c *Conn) writeBlocking(torn []byte) {
	w := writeBuffers.Get().(*bufio.Writer)
	w.Reset(c.socket)
	defer func() {
		w.Reset(nil)
		writeBuffers.Put(w)
	}()

	_, _ = w.Write(torn) // Flush repeats the error
	batch := make([]*run, 0, 8)
	for {
		for _, r := range batch {
			c.writeRun(w, r)
		}
		if w.Flush() != nil {
			c.abort()
			return
		}
		var now state
		batch, now = c.takeBatch(batch[:0])
		if len(batch) > 0 {
			continue
		}
		if now == closing {
			c.endWriting()
		}
		return
	}
}

// endWriting follows the close frame.
func (c *Conn) endWriting() {
	if c.stream != nil && !c.stream.end(c.socket) {
		c.abort()
		return
	}
	if socket, ok := c.socket.(interface{ CloseWrite() error }); ok {
		_ = socket.CloseWrite() // a hint to hang up; the linger timer does not rely on it
	}
	c.endHalf()
}

// writeRun leaves an error for Flush to report.
func (c *Conn) writeRun(w *bufio.Writer, r *run) {
	if !c.hasIDs() || r.messages == 0 {
		_, _ = w.Write(r.frames)
		return
	}
	for message := range payloads(r.frames) {
		_, _ = w.Write(c.stream.appendEvent(w.AvailableBuffer(), message))
	}
}

// takeBatch moves about runSize bytes from the outbox to batch. If there are
// none, the caller is no longer the connection's writer.
func (c *Conn) takeBatch(batch []*run) ([]*run, state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hasRoomLocked() {
		c.queueLatestLocked()
	}
	for size := 0; size < runSize && len(batch) < len(c.outbox); {
		r := c.outbox[len(batch)]
		batch = append(batch, r)
		size += len(r.frames)
	}
	c.writing = len(batch) > 0
	if c.writing {
		c.sentLocked(len(batch))
	}
	return batch, c.state
}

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
