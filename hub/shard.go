package hub

import (
	"runtime"
	"sync"
)

// A shard writes for its share of the connections whatever no pass does: what
// was sent to one alone, control frames, and topics with few subscribers.
// These therefore never queue behind a pass over thousands.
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
