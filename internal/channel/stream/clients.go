package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/thump/thump/internal/cluster/relay"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
)

// What clients send waits in a queue of its own, and leaves it at a limited pace. However much
// they send, it takes no more of the bus than this.
const (
	maxQueuedSends     = 4096
	maxQueuedSendBytes = 4 << 20

	sendInterval   = 10 * time.Millisecond
	sendBatch      = 200
	sendBatchBytes = 64 << 10
)

var errSendQueueFull = model.Limit.Errorf("this node has too many messages from clients waiting; send fewer, and try again")

type clientQueue struct {
	ready run.Signal

	mu       sync.Mutex
	messages []relay.Message
	bytes    int
}

// SendFromClient queues a client's message as a volatile push. The caller must not change m.Data afterwards.
func (s *Streams) SendFromClient(ctx context.Context, target model.Target, m model.Message) error {
	if err := s.Bus.Ready(ctx); err != nil {
		return err
	}
	q := &s.fromClients
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.messages) >= maxQueuedSends || q.bytes >= maxQueuedSendBytes {
		s.Metrics.Sends.WithLabelValues("refused").Inc()
		return errSendQueueFull
	}
	q.messages = append(q.messages, relay.Message{Kind: relay.Push, Target: target, Entry: model.Entry{Message: m}})
	q.bytes += m.Size()
	q.ready.Notify()
	return nil
}

func (q *clientQueue) take() []relay.Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	count, size := 0, 0
	for ; count < min(len(q.messages), sendBatch) && size < sendBatchBytes; count++ {
		size += q.messages[count].Entry.Size()
	}
	taken := slices.Clone(q.messages[:count])
	q.messages, q.bytes = slices.Delete(q.messages, 0, count), q.bytes-size
	if len(q.messages) > 0 {
		q.ready.Notify()
	} else {
		q.messages = nil
	}
	return taken
}

// sendFromClients empties the queue until ctx ends. What the bus does not take is lost, as volatile pushes may be.
func (s *Streams) sendFromClients(ctx context.Context, loop *run.Loop) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.fromClients.ready:
		}
		next := time.Now().Add(sendInterval)
		if messages := s.fromClients.take(); len(messages) > 0 {
			err, result := s.Bus.SendApart(ctx, messages...), "sent"
			if err != nil {
				result = "failed"
			}
			loop.Note(err)
			s.Metrics.Sends.WithLabelValues(result).Add(float64(len(messages)))
		}
		run.Sleep(ctx, time.Until(next))
	}
}
