package hub

import (
	"bufio"
	"crypto/tls"
	"runtime"
	"sync"
)

const (
	// noFD marks the portable path, which uses only the methods of net.Conn. TLS writes that way too.
	noFD = -1

	// maxRunsAWrite is how many runs one direct write can carry.
	maxRunsAWrite = 256

	// tlsRecord is the most that TLS puts in one record, and so in one write.
	tlsRecord = 16 << 10
)

// A shard is a goroutine that flushes a share of the connections. It writes all that a burst's
// passes do not: what was sent to one connection, control frames, and topics with few
// subscribers. These therefore never queue behind a pass over thousands.
type shard struct {
	wakeup chan struct{}

	mu      sync.Mutex
	ready   []*Conn
	stopped bool
}

// wake has the connection flushed soon.
func (c *Conn) wake() {
	if c.queued.Swap(true) {
		return
	}
	s := c.shard
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = append(s.ready, c)
	if len(s.ready) == 1 && !s.stopped {
		signal(s.wakeup)
	}
}

func (s *shard) run() {
	var batch []*Conn
	for range s.wakeup {
		runtime.Gosched() // senders that are ready to run get into the same write

		s.mu.Lock()
		batch, s.ready = s.ready, batch[:0]
		s.mu.Unlock()
		for _, c := range batch {
			c.queued.Store(false)
			c.flush()
		}
		clear(batch)
	}
}

func (s *shard) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	close(s.wakeup)
}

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
