package bench

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"time"
)

// A subscriber verifies what one connection gets. It takes only pushes of its channel, and each
// publisher's only in rising order, so the right total means that it had every one once.
type subscriber struct {
	*pushRun
	index, channel int
	connection     string        // the connection's id, with --exclude
	next           []int32       // by publisher: the lowest number that may still come
	order          atomic.Uint64 // a hash of the pushes' numbers, in the order in which they came
}

func (s *subscriber) listen(from *socket) error {
	for {
		if err := s.drain(from); err != nil {
			return err
		}
		if err := from.fill(); err != nil {
			return err
		}
	}
}

// drain verifies every message that has arrived whole.
func (s *subscriber) drain(from *socket) error {
	now, order, count := s.now(), s.order.Load(), 0
	for {
		message, err := from.buffered()
		if err != nil {
			return err
		}
		if message == nil {
			s.order.Store(order)
			s.delivery.add(count)
			return nil
		}
		if bytes.HasPrefix(message, []byte(`{"type":"reset"`)) {
			return fmt.Errorf("history does not reach back far enough: %w", unexpected(message))
		}
		// Some servers put several pushes in a message.
		for {
			var n int
			if n, message, err = s.payloads.cut(message); err != nil {
				return err
			}
			if n < 0 {
				break
			}
			if err := s.take(n, now); err != nil {
				return err
			}
			order, count = (order^uint64(n+1))*1099511628211, count+1
		}
	}
}

func (s *subscriber) take(n int, now time.Duration) error {
	if n >= len(s.sentAt) || n%s.Channels != s.channel {
		return fmt.Errorf("push %d arrived on %s, where it was not sent", n, s.channels[s.channel])
	}
	if s.Exclude && n%s.Connections == s.index {
		return fmt.Errorf("push %d arrived on the connection that it excludes", n)
	}
	next := &s.next[n/s.Batch%s.Publishers]
	if int32(n) < *next {
		return fmt.Errorf("push %d arrived after push %d: twice, or out of order", n, *next-1)
	}
	*next = int32(n) + 1
	s.latency.add(now - time.Duration(s.sentAt[n].Load()))
	return nil
}
