package mq

import (
	"context"
	"crypto/rand"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	busPrefetch = 128
	busBacklog  = 64 << 20 // bytes that may wait in RabbitMQ for one process; then the oldest go
)

// BusConfig says what to do with a bus's messages. Any function may be nil.
type BusConfig struct {
	// Receive gets every message, this process's own and other programs' too, one at a
	// time and in order. It may keep the body but not change it. An in-process broker calls
	// it inside Publish, so it must not publish. Only other programs set ID and Encoding, and
	// no further field is filled in.
	Receive func(Message)
	// Bound is called each time the process joins the bus, the first included:
	// messages before that may have been missed. It must not block.
	Bound func()
}

// A Bus sends each message to every process on it, at most once. A process
// misses what is sent while it is cut off, and the oldest of what waits for it
// once it is 64 MiB behind.
type Bus struct {
	publish Sender[[]byte]
}

// Bus joins the fanout exchange <namespace>.broadcast, with an exclusive queue
// <namespace>.node.<unique>.
func (b *Broker) Bus(cfg BusConfig) *Bus {
	if cfg.Receive == nil {
		cfg.Receive = func(Message) {}
	}
	if cfg.Bound == nil {
		cfg.Bound = func() {}
	}
	return &Bus{b.driver.Bus(cfg)}
}

// BusPublisher returns a Bus that only publishes to <namespace>.broadcast. It
// has no queue and receives nothing.
func (b *Broker) BusPublisher() *Bus { return &Bus{b.driver.BusPublisher()} }

// Publish sends the bodies in order, and returns nil once the broker has
// confirmed them all. The caller must not change them afterwards. With no
// bodies it tells whether the bus takes messages, at no cost to the broker.
func (b *Bus) Publish(ctx context.Context, bodies ...[]byte) error {
	return b.publish(ctx, bodies...)
}

func (r *rabbit) Bus(cfg BusConfig) Sender[[]byte] {
	member := &busMember{BusConfig: cfg, exchange: r.name("broadcast"), prefix: r.name("node.")}
	s := r.newSupervisor(r.main, member.exchange, condition{essential: true})
	s.start(member)
	return busSender(s)
}

func (r *rabbit) BusPublisher() Sender[[]byte] {
	s := r.newSupervisor(r.main, r.name("broadcast"), condition{essential: true})
	s.start(exchange{s.name, amqp.ExchangeFanout})
	return busSender(s)
}

// busSender publishes to the exchange that s is named for.
func busSender(s *supervisor) Sender[[]byte] {
	return func(ctx context.Context, bodies ...[]byte) error {
		messages := make([]outgoing, len(bodies))
		for i, body := range bodies {
			messages[i] = outgoing{exchange: s.name, Publishing: amqp.Publishing{Body: body}}
		}
		if err := s.publish(ctx, messages); !isRefused(err) {
			return err
		}
		return nil // a full queue refused them: its owner misses them, and all others have them
	}
}

// busMember is this process's place on the bus.
type busMember struct {
	BusConfig
	exchange, prefix string

	// Only declare writes these, and never while consume runs on another connection.
	conn  *connection
	queue string
}

func (m *busMember) declare(_ context.Context, conn *connection) error {
	if conn != m.conn {
		// After a silent loss the old name stays locked until RabbitMQ notices too.
		m.conn, m.queue = conn, m.prefix+rand.Text()
	}
	// The exchange is durable: an auto-delete one vanishes under a process that is joining it.
	return conn.declare(topology{
		exchanges: []exchange{{m.exchange, amqp.ExchangeFanout}},
		queues: []queue{{name: m.queue, exclusive: true, args: amqp.Table{
			"x-max-length-bytes": busBacklog,
			"x-overflow":         "drop-head", // the default, but an argument outranks a policy
		}}},
		bindings: []binding{{queue: m.queue, exchange: m.exchange}},
	})
}

func (m *busMember) consume(ctx context.Context, conn *connection, ready func()) error {
	return conn.consume(ctx, m.queue, busPrefetch, func(ctx context.Context, c *consumer) error {
		ready()
		m.Bound()
		for {
			// A batch is half the prefetch, so that more is on its way while a batch is handled.
			batch, err := c.gather(ctx, busPrefetch/2)
			if err != nil {
				return err
			}
			for _, delivery := range batch {
				m.Receive(Message{ID: delivery.MessageId, Encoding: delivery.ContentEncoding, Body: delivery.Body})
			}
			if err := batch[len(batch)-1].Ack(true); err != nil {
				return err
			}
		}
	})
}
