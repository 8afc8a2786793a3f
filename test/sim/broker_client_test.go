//go:build unix

package sim

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/mq"
)

// heartbeatLimit is how long a connection to RabbitMQ outlasts a silence.
const heartbeatLimit = 7500 * time.Millisecond

// A brokerClient is the broker as one process reaches it: an [mq.Driver]. The process opens its bus
// and its queues, and then calls connect.
type brokerClient struct {
	*sharedBroker
	link    *link
	running *run.Group
	current atomic.Pointer[connection] // nil between connections

	member  mq.BusConfig
	queues  map[string]mq.QueueConfig
	ordered map[string]mq.OrderedQueueConfig
}

func (b *sharedBroker) newClient(l *link) *brokerClient {
	return &brokerClient{
		sharedBroker: b, link: l, running: run.NewGroup(),
		queues: map[string]mq.QueueConfig{}, ordered: map[string]mq.OrderedQueueConfig{},
	}
}

// connect keeps a connection open whenever the link allows, until Close or the end of the process.
func (c *brokerClient) connect(process context.Context) {
	c.running.Go(func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer context.AfterFunc(process, cancel)()
		for ctx.Err() == nil {
			if c.link.cross(ctx, "connect") == nil {
				c.serveConnection(ctx)
			}
			run.Sleep(ctx, pollPause)
		}
	})
}

func (c *brokerClient) serveConnection(ctx context.Context) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	conn := &connection{brokerClient: c, ctx: ctx, bus: make(chan busMessage, backlog)}
	c.mu.Lock()
	c.connections = append(c.connections, conn)
	c.mu.Unlock()
	c.current.Store(conn)
	c.running.Go(func(context.Context) { conn.receive() })

	c.awaitLoss(ctx)
	c.current.Store(nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.connections = slices.DeleteFunc(c.connections, func(other *connection) bool { return other == conn })
}

// awaitLoss returns when the link is cut, or has been stalled for too long.
func (c *brokerClient) awaitLoss(ctx context.Context) {
	var silence <-chan time.Time
	for {
		isStalled, changed := c.link.watch(stalled)
		switch {
		case c.link.has(cut):
			return
		case !isStalled:
			silence = nil
		case silence == nil:
			silence = time.After(heartbeatLimit)
		}
		select {
		case <-changed:
		case <-silence:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (c *connection) receive() {
	c.member.Bound()
	for {
		select {
		case m := <-c.bus:
			if run.Sleep(c.ctx, time.Until(m.arrives)) && (!c.link.has(stalled) || c.link.cross(c.ctx, "bus") == nil) {
				c.member.Receive(mq.Message{Body: m.body})
			}
		case <-c.ctx.Done():
			return
		}
	}
}

// sender returns a function that has the broker take each of its items.
func sender[T any](c *brokerClient, what string, take func(T) error) mq.Sender[T] {
	return func(ctx context.Context, items ...T) error {
		conn := c.current.Load()
		if conn == nil {
			return errCut
		}
		if len(items) == 0 {
			return nil
		}
		items = slices.Clone(items)
		_, err := roundTrip(ctx, conn.ctx, c.link, what, func() (any, error) {
			for _, item := range items {
				if err := take(item); err != nil {
					return nil, err
				}
			}
			return nil, nil
		})
		return err
	}
}

func (c *brokerClient) Bus(cfg mq.BusConfig) mq.Sender[[]byte] {
	c.member = cfg
	return c.BusPublisher()
}

func (c *brokerClient) BusPublisher() mq.Sender[[]byte] {
	return sender(c, "broadcast", func(body []byte) error {
		for _, conn := range c.connected() {
			conn.enqueue(body)
		}
		return nil
	})
}

func (c *brokerClient) Queue(name string, cfg mq.QueueConfig) mq.Sender[mq.Job] {
	c.queues[name] = cfg
	return sender(c, name, func(job mq.Job) error { return c.put(name, cfg, job) })
}

func (c *brokerClient) OrderedQueue(name string, cfg mq.OrderedQueueConfig) mq.Sender[mq.Message] {
	c.ordered[name] = cfg
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range cfg.Keys {
		c.routes[key] = name
	}
	return sender(c, name, func(m mq.Message) error { return c.append(name, m) })
}

// Topic has no queue bound to it.
func (c *brokerClient) Topic(name string) mq.Sender[mq.Event] {
	return sender(c, name, func(mq.Event) error { return nil })
}

func (c *brokerClient) Ready() error {
	if c.current.Load() == nil {
		return errCut
	}
	return nil
}

func (*brokerClient) QueuesDown() []string { return nil }

func (c *brokerClient) Close() error {
	c.running.Stop()
	return nil
}
