package mq

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/run"
)

// A queue's type cannot change, so an ordered queue has two names: a classic queue, and the
// quorum queue that processes with Config.Replicate consume in its place. One rule says which of
// them the exchange's keys lead to: the classic queue while it has a consumer, and otherwise the
// quorum queue. Each declaration applies that rule, and nothing else moves the keys.

// keysBelongTo is the rule.
func (q *rabbitOrderedQueue) keysBelongTo(classic amqp.Queue) (owner, other string) {
	if classic.Consumers > 0 {
		return q.classic, q.quorum
	}
	return q.quorum, q.classic
}

// keysLeadTo reports whether this process has seen to it that the keys lead to the queue alone.
func (q *rabbitOrderedQueue) keysLeadTo(name string) bool {
	at := q.keysAt.Load()
	return len(q.Keys) == 0 || at != nil && *at == name
}

// bindKeys is the last step of each declaration.
func (q *rabbitOrderedQueue) bindKeys(conn *connection) error {
	if q.rabbit.replicate {
		// The classic queue exists even where it was never used, since RabbitMQ logs each look at a missing queue.
		if err := conn.declare(topology{queues: orderedQueues(q.classic, false)}); err != nil && !isOutOfReach(err) {
			return err
		}
	} else if q.keysLeadTo(q.classic) {
		return nil // the rule gives the same answer for as long as this process consumes
	}
	if len(q.Keys) == 0 {
		return nil
	}
	err := conn.withLock(q.classic, func() error { return q.applyRule(conn) })
	if errors.Is(err, errLocked) {
		return nil // another process is applying the same rule
	}
	return err
}

func (q *rabbitOrderedQueue) applyRule(conn *connection) error {
	classic, err := conn.inspect(q.classic)
	if err != nil && !isOutOfReach(err) {
		return err
	}
	to, from := q.keysBelongTo(classic)
	if to == q.quorum && !q.rabbit.replicate {
		return nil // this process has yet to start its consumer
	}
	if err := conn.rebind(q.rabbit.namespace, q.Keys, from, to); err != nil {
		return err
	}
	if before := q.keysAt.Swap(&to); before != nil && *before == from {
		q.rabbit.log.Info("published messages go to another queue", "from", from, "to", to)
	}
	return nil
}

// watchClassic follows the classic queue for a process with Config.Replicate. It brings the
// next declaration forward when the keys should move, and wakes the reader for a backlog.
func (q *rabbitOrderedQueue) watchClassic(ctx context.Context, conn *connection) error {
	for {
		// This is read before the look, because an empty queue stays empty only if it was unbound by then.
		unbound, wait := q.keysLeadTo(q.quorum), orderedPoll
		classic, err := q.inspectClassic(conn)
		switch {
		case isOutOfReach(err):
			wait = answerTimeout // each look is a line in RabbitMQ's log
			if q.classicBacklog.Swap(false) {
				q.rabbit.log.Warn("a queue in rabbitmq is out of reach; any messages in it are read when it is back", "queue", q.classic)
			}
		case err != nil:
			return err
		default:
			q.classicBacklog.Store(!unbound || classic.Consumers > 0 || classic.Messages > 0)
		}
		if owner, _ := q.keysBelongTo(classic); !q.keysLeadTo(owner) {
			q.redeclareSoon()
		}
		if err == nil && classic.Consumers == 0 && classic.Messages > 0 {
			q.wakeReader(ctx, conn)
		}
		if !run.Sleep(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

// inspectClassic counts the messages that have expired in the classic queue among its own.
func (q *rabbitOrderedQueue) inspectClassic(conn *connection) (amqp.Queue, error) {
	classic, err := conn.inspect(q.classic)
	if err != nil || classic.Consumers > 0 {
		return classic, err
	}
	expired, err := conn.inspect(expiredQueue(q.classic))
	classic.Messages += expired.Messages
	return classic, err
}

// readClassicBacklog handles the messages that the classic queue's last consumer has left. It
// fetches them, because a consumer would count as a process without Config.Replicate. If that
// queue is out of reach, later messages do not wait for it.
func (q *rabbitOrderedQueue) readClassicBacklog(ctx context.Context, conn *connection) error {
	if !q.classicBacklog.Load() {
		return nil
	}
	classic, err := q.inspectClassic(conn)
	if err == nil && classic.Consumers == 0 && classic.Messages > 0 {
		err = conn.withChannel(func(ch *amqp.Channel) error {
			for {
				batch, err := conn.fetch(ch, q.classic, orderedPrefetch)
				if err != nil {
					return err
				}
				if err := q.handleInTurn(ctx, conn, ch, batch, q.classic); err != nil || len(batch) == 0 {
					return err
				}
			}
		})
	}
	if isOutOfReach(err) {
		return nil
	}
	return err
}
