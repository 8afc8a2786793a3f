package mq

import (
	"cmp"
	"context"
	"sync"

	"github.com/thump/thump/internal/run"
)

// memory is the driver that keeps everything in this process.
type memory struct {
	workers    *run.Group
	open       context.Context // ends at close, with errClosed
	markClosed context.CancelCauseFunc

	// busLock is held while the bus delivers. It is a channel so that a publisher can give up waiting.
	busLock chan struct{}
	members []BusConfig // guarded by busLock

	mu     sync.Mutex
	queues map[string]*memoryQueue
}

func newMemory() *memory {
	m := &memory{workers: run.NewGroup(), busLock: make(chan struct{}, 1), queues: map[string]*memoryQueue{}}
	m.open, m.markClosed = context.WithCancelCause(context.Background())
	return m
}

func (m *memory) Ready() error { return context.Cause(m.open) }

func (*memory) QueuesDown() []string { return nil }

// sendErr says why nothing can be sent with ctx, or nil.
func (m *memory) sendErr(ctx context.Context) error { return cmp.Or(m.Ready(), context.Cause(ctx)) }

func (m *memory) Close() error {
	m.markClosed(errClosed)
	if !stopWithin(m.workers, closeGrace) {
		return errStuck
	}
	return nil
}

func (m *memory) Bus(cfg BusConfig) Sender[[]byte] {
	m.busLock <- struct{}{}
	m.members = append(m.members, cfg)
	<-m.busLock
	cfg.Bound()
	return m.broadcast
}

func (m *memory) BusPublisher() Sender[[]byte] { return m.broadcast }

func (m *memory) broadcast(ctx context.Context, bodies ...[]byte) error {
	select {
	case m.busLock <- struct{}{}:
		defer func() { <-m.busLock }()
	case <-ctx.Done():
	}
	if err := m.sendErr(ctx); err != nil {
		return err
	}
	for _, body := range bodies {
		for _, member := range m.members {
			member.Receive(Message{Body: body})
		}
	}
	return nil
}

func (m *memory) Queue(name string, cfg QueueConfig) Sender[Job] {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.queues[name]
	if q == nil {
		q = newMemoryQueue()
		m.queues[name] = q
		m.workers.Go(q.dispatch)
	}
	if cfg.Handle != nil {
		for range cfg.Workers {
			m.workers.Go(func(ctx context.Context) { q.work(ctx, cfg) })
		}
	}
	return func(ctx context.Context, jobs ...Job) error {
		if err := m.sendErr(ctx); err != nil {
			return err
		}
		q.put(jobs)
		return nil
	}
}

func (m *memory) OrderedQueue(string, OrderedQueueConfig) Sender[Message] {
	return func(ctx context.Context, _ ...Message) error { return m.sendErr(ctx) }
}

func (m *memory) Topic(string) Sender[Event] {
	return func(ctx context.Context, _ ...Event) error { return m.sendErr(ctx) }
}
