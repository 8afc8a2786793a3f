package mq

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/thump/thump/internal/run"
)

// A classicInbox is the queue that an inbox has without Config.Replicate, as a process
// with it sees it. Only the processes without it consume that queue, so its consumers say
// whether any is left. While one is, the exchange leads there. After that it leads to the
// quorum queue, whose reader first empties the classic one, which keeps the order.
type classicInbox struct {
	name      string
	successor *rabbitInbox
	lastState atomic.Int32

	// These are owned by start, and then by watch.
	boundTo     string // empty until this process has moved the bindings
	refreshedAt time.Time
}

type classicState int32

const (
	inUse       classicState = iota // a process without Replicate reads it
	hasMessages                     // which are the successor's to read
	emptyBound                      // empty, but the exchange may still lead there
	empty
	outOfReach
)

func (c *classicInbox) state() classicState { return classicState(c.lastState.Load()) }

// start makes sure that the exchange leads to a queue that is read.
func (c *classicInbox) start(conn *connection) error {
	c.refreshedAt = time.Time{}
	return c.poll(conn)
}

func (c *classicInbox) watch(ctx context.Context, conn *connection) error {
	for {
		wait := inboxPoll
		if c.state() == outOfReach {
			wait = answerTimeout // each try is a line in RabbitMQ's log
		}
		if !run.Sleep(ctx, wait) {
			return context.Cause(ctx)
		}
		if err := c.poll(conn); err != nil {
			return err
		}
	}
}

// poll moves the bindings when the state has changed, and now and then in case one was deleted or added.
func (c *classicInbox) poll(conn *connection) error {
	in, refresh := c.successor, time.Since(c.refreshedAt) >= run.Timers.Redeclare
	if refresh {
		// It is kept even where it was never used, since RabbitMQ logs each look at a missing queue.
		if err := conn.declare(topology{queues: inboxQueues(c.name, false)}); err != nil && !isOutOfReach(err) {
			return err
		}
	}
	state, err := c.inspect(conn)
	if err != nil {
		return err
	}
	if unbound := c.boundTo == in.name && !c.refreshedAt.IsZero(); state == empty && !unbound {
		state = emptyBound
	}
	before := classicState(c.lastState.Swap(int32(state)))
	if state == outOfReach && before != outOfReach && before != empty {
		in.rabbit.log.Warn("a queue in rabbitmq is out of reach; any messages in it are read when it is back", "queue", c.name)
	}
	if state == before && !refresh {
		return nil
	}

	from, to := c.name, in.name
	if state == inUse {
		from, to = to, from
	}
	if len(in.Keys) > 0 {
		err = conn.rebind(rebinding{exchange: in.rabbit.namespace, keys: in.Keys, from: from, to: to, lock: c.name + "_lock"})
	}
	if errors.Is(err, errRebinding) || state == inUse && isOutOfReach(err) {
		c.refreshedAt = time.Time{} // so that the next poll tries again
		return nil
	}
	if err != nil {
		return err
	}
	if c.boundTo == from && len(in.Keys) > 0 {
		in.rabbit.log.Info("published messages go to another queue", "from", from, "to", to)
	}
	c.boundTo, c.refreshedAt = to, time.Now()
	return nil
}

func (c *classicInbox) inspect(conn *connection) (classicState, error) {
	inbox, err := conn.inspect(c.name)
	switch {
	case isOutOfReach(err):
		return outOfReach, nil
	case err != nil || inbox.Consumers > 0:
		return inUse, err
	}
	expired, err := conn.inspect(expiredQueue(c.name))
	switch {
	case isOutOfReach(err):
		return outOfReach, nil
	case inbox.Messages+expired.Messages > 0:
		return hasMessages, err
	default:
		return empty, err
	}
}

// read handles the messages that are left. If the queue is out of reach, later ones do not wait for it.
func (c *classicInbox) read(ctx context.Context, conn *connection) error {
	if last := c.state(); last == empty || last == outOfReach {
		return nil
	}
	// Another process may have moved the bindings since the last poll.
	if state, err := c.inspect(conn); state != hasMessages || err != nil {
		return err
	}
	err := conn.withChannel(func(ch *amqp.Channel) error {
		for {
			batch, err := conn.fetch(ch, c.name, inboxPrefetch)
			if err != nil {
				return err
			}
			if err := c.successor.readExpired(ctx, conn, ch, c.name); err != nil || len(batch) == 0 {
				return err
			}
			if err := c.successor.handleBatch(ctx, batch, c.name, false); err != nil {
				return err
			}
			if err := batch[len(batch)-1].Ack(true); err != nil {
				return err
			}
		}
	})
	if isOutOfReach(err) {
		return nil
	}
	return err
}
