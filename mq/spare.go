package mq

import (
	"context"
	"fmt"
	"sync"

	"github.com/thump/thump/internal/run"
)

// maxSpares is more than a cluster of seven needs. A spare is made only while a node is
// down that all the earlier queues have a part on, so it has no part on that node.
const maxSpares = 8

// spares keeps a work queue going while a node of RabbitMQ is down. The queue stays
// classic, since a quorum queue has no ten priorities. Jobs go to the first of <name>,
// <name>_spare1, … that is in reach, and workers take them from all that are.
type spares struct {
	first *rabbitQueue

	mu     sync.Mutex
	queues []*rabbitQueue // first, and the spares that have been opened
}

func withSpares(first *rabbitQueue) *spares {
	s := &spares{first: first, queues: []*rabbitQueue{first}}
	first.rabbit.supervisors.Go(s.openExisting)
	first.rabbit.supervisors.Go(func(ctx context.Context) {
		// A process that puts nothing must work on the new spare too.
		for ctx.Err() == nil {
			changed, _ := first.rabbit.health.check()
			s.inReach()
			_, _ = receive(ctx, changed)
		}
	})
	return s
}

func (s *spares) put(ctx context.Context, jobs ...Job) error {
	for q := s.inReach(); ; {
		err := q.put(ctx, jobs...)
		if !isOutOfReach(err) {
			return err
		}
		// Nothing was sent: the error is that of a set-up that was under way.
		next := s.inReach()
		if next == q {
			return err
		}
		q = next
	}
}

// inReach returns the first queue that is not known to be out of reach, and opens a spare if there is none.
func (s *spares) inReach() *rabbitQueue {
	s.mu.Lock()
	defer s.mu.Unlock()
	for n := 0; ; n++ {
		q := s.openLocked(n)
		if _, err := q.rabbit.health.check(q.condition); !isOutOfReach(err) || n == maxSpares {
			return q
		}
	}
}

// openLocked returns the nth spare, which is one that is open or the next.
func (s *spares) openLocked(n int) *rabbitQueue {
	if n == len(s.queues) {
		// A spare counts as tried from the start, so that opening it does not make the broker unready.
		s.queues = append(s.queues, s.first.rabbit.startQueue(s.first.QueueConfig, condition{queue: s.name(n), tried: true}))
	}
	return s.queues[n]
}

func (s *spares) name(n int) string { return fmt.Sprint(s.first.name, "_spare", n) }

// openExisting opens the spares of earlier outages, in which jobs may still wait.
func (s *spares) openExisting(ctx context.Context) {
	for n := 1; n <= maxSpares; {
		conn := s.first.pair.awaitConnection(ctx)
		if conn == nil {
			return
		}
		switch _, err := conn.inspect(s.name(n)); {
		case isMissing(err):
			return
		case err == nil || isOutOfReach(err):
			s.mu.Lock()
			s.openLocked(n)
			s.mu.Unlock()
			n++
		case !run.Sleep(ctx, run.Timers.Redeclare):
			return
		}
	}
}
