package mq

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A topology is a set of exchanges, queues and bindings that must exist.
type topology struct {
	exchanges []exchange
	queues    []queue
	bindings  []binding
}

// An exchange is also an endpoint that only publishes to it.
type exchange struct{ name, kind string }

func (e exchange) declare(_ context.Context, conn *connection) error {
	return conn.declare(topology{exchanges: []exchange{e}})
}

func (exchange) consume(ctx context.Context, _ *connection, ready func()) error {
	return consumeNothing(ctx, ready)
}

// quorumSuffix ends the name of a quorum queue that takes a classic one's place: a queue's type cannot change.
const quorumSuffix = "_quorum"

type binding struct{ queue, exchange, key string }

type queue struct {
	name      string
	exclusive bool // an exclusive queue is also auto-delete, and any other is durable
	quorum    bool // a queue is classic unless this is set
	args      amqp.Table
}

func (q queue) arguments() amqp.Table {
	// A vhost may default to quorum queues, which refuse x-max-priority.
	args := amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeClassic}
	if q.quorum {
		// Without a limit RabbitMQ 4 drops a message that has gone back 20 times, as at each
		// restart of its reader. 3.10 has no value for "none".
		args = amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum, "x-delivery-limit": int32(math.MaxInt32)}
	}
	maps.Copy(args, q.args)
	return args
}

// declare creates what is missing. The declarations are pipelined, so on a slow
// link they cost one round trip.
func (c *connection) declare(t topology) error {
	const noWait = true
	err := c.withChannel(func(ch *amqp.Channel) error {
		for _, e := range t.exchanges {
			if err := ch.ExchangeDeclare(e.name, e.kind, true, false, false, noWait, nil); err != nil {
				return err
			}
		}
		for _, q := range t.queues {
			if _, err := ch.QueueDeclare(q.name, !q.exclusive, q.exclusive, q.exclusive, noWait, q.arguments()); err != nil {
				return err
			}
		}
		for _, b := range t.bindings {
			if err := ch.QueueBind(b.queue, b.key, b.exchange, noWait, nil); err != nil {
				return err
			}
		}
		return ch.Qos(0, 0, false) // this call changes nothing, but is answered after all the rest
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.PreconditionFailed {
		return fmt.Errorf("a queue or exchange exists with other arguments; delete it, or use another namespace: %w", err)
	}
	return err
}

// errLocked says that another process holds a lock.
var errLocked = errors.New("another process is rebinding")

// withLock calls do while it holds the exclusive queue <queue>_lock. Bindings move only under
// it: two processes could otherwise each unbind the other's queue, and RabbitMQ would drop what is published.
func (c *connection) withLock(queue string, do func() error) error {
	lock := queue + "_lock"
	err := c.withChannel(func(ch *amqp.Channel) error {
		if _, err := ch.QueueDeclare(lock, false, false, true, false, nil); err != nil {
			return err
		}
		err := do()
		_, unlockErr := ch.QueueDelete(lock, false, false, false)
		return errors.Join(err, unlockErr)
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.ResourceLocked {
		return errLocked
	}
	return err
}

// rebind moves an exchange's keys from one queue, which need not exist, to another. It
// binds before it unbinds, so what is published in between goes to both.
func (c *connection) rebind(exchange string, keys []string, from, to string) error {
	var bound bool
	err := c.withChannel(func(ch *amqp.Channel) error {
		for _, key := range keys {
			if err := ch.QueueBind(to, key, exchange, false, nil); err != nil {
				return err
			}
		}
		bound = true
		for _, key := range keys {
			if err := ch.QueueUnbind(from, key, exchange, nil); err != nil {
				return err
			}
		}
		return nil
	})
	if bound && isOutOfReach(err) {
		return nil // RabbitMQ 3.10 cannot unbind a queue whose node is down, but routes nothing to it either
	}
	return err
}
