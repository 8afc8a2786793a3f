package mq

import (
	"context"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/thump/thump/internal/run"
	"golang.org/x/sync/errgroup"
)

const (
	inboxPrefetch = 256
	inboxPoll     = 500 * time.Millisecond
	wakeupType    = "thump.nudge" // the property type of a wake-up, which also has no body

	// A quorum queue passes on an expired message a moment after it delivers those behind it.
	// So the reader pauses before each batch, until it has seen no expiration for a while.
	expiryPause  = 50 * time.Millisecond
	expiryMemory = time.Minute

	// emptyWait is longer than RabbitMQ takes to send more from an inbox that is not empty.
	emptyWait = 250 * time.Millisecond
)

// rabbitInbox is a queue with a single active consumer. What expires in it is
// dead-lettered to <name>_expired, which that consumer empties before each batch.
type rabbitInbox struct {
	OrderedQueueConfig
	*supervisor
	classic *classicInbox // the queue whose place this one takes, if it is a quorum queue

	expirationSeen, emptyAt time.Time // owned by read
}

func (r *rabbit) OrderedQueue(name string, cfg OrderedQueueConfig) Sender[Message] {
	in := &rabbitInbox{OrderedQueueConfig: cfg}
	name = r.name(name)
	if r.replicate {
		in.classic = &classicInbox{name: name, successor: in}
		name += quorumSuffix
	}
	in.supervisor = r.newSupervisor(r.inboxes(), name, condition{queue: name})
	in.start(in)
	return in.forward
}

func (in *rabbitInbox) forward(ctx context.Context, messages ...Message) error {
	batch := make([]outgoing, len(messages))
	for i, message := range messages {
		publishing, err := fromMessage(message)
		if err != nil {
			return fmt.Errorf("message %d %w", i, err)
		}
		batch[i] = toQueue(in.name, publishing)
	}
	return in.publish(ctx, batch)
}

func expiredQueue(inbox string) string { return inbox + "_expired" }

// inboxQueues describes an inbox and its queue of expired messages.
func inboxQueues(name string, quorum bool) []queue {
	args := amqp.Table{
		"x-single-active-consumer":  true,
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": expiredQueue(name),
	}
	if quorum {
		// The message stays until the other queue has confirmed it. RabbitMQ does that only with this overflow.
		args["x-dead-letter-strategy"], args["x-overflow"] = "at-least-once", "reject-publish"
	}
	return []queue{{name: expiredQueue(name), quorum: quorum}, {name: name, quorum: quorum, args: args}}
}

func (in *rabbitInbox) declare(_ context.Context, conn *connection) error {
	t := topology{
		exchanges: []exchange{{in.rabbit.namespace, amqp.ExchangeDirect}},
		queues:    append(inboxQueues(in.name, in.classic != nil), in.rabbit.invalidQueue()),
	}
	if in.classic == nil { // which otherwise moves the bindings when it is time
		for _, key := range in.Keys {
			t.bindings = append(t.bindings, binding{queue: in.name, exchange: in.rabbit.namespace, key: key})
		}
	}
	return conn.declare(t)
}

func (in *rabbitInbox) consume(ctx context.Context, conn *connection, ready func()) error {
	if in.classic != nil {
		if err := in.classic.start(conn); err != nil {
			return err
		}
	}
	return conn.consume(ctx, in.name, inboxPrefetch, func(ctx context.Context, c *consumer) error {
		ready()
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return in.read(ctx, conn, c) })
		group.Go(func() error { return in.wakeReader(ctx, conn) })
		if in.classic != nil {
			group.Go(func() error { return in.classic.watch(ctx, conn) })
		}
		return group.Wait()
	})
}

func (in *rabbitInbox) read(ctx context.Context, conn *connection, c *consumer) error {
	for first := true; ; first = false {
		asked := time.Now()
		batch, err := c.gather(ctx, inboxPrefetch)
		if err != nil {
			return err
		}
		if batch[0].Redelivered || first && time.Since(asked) < emptyWait {
			in.emptyAt = time.Time{} // this process takes over what has been waiting
		} else if time.Since(asked) >= emptyWait {
			in.emptyAt = time.Now()
		}
		if in.classic != nil {
			if err := in.classic.read(ctx, conn); err != nil {
				return err
			}
			if first || time.Since(in.expirationSeen) < expiryMemory {
				run.Sleep(ctx, expiryPause)
			}
		}
		if err := in.readExpired(ctx, conn, c.channel, in.name); err != nil {
			return err
		}
		if err := in.handleBatch(ctx, batch, in.name, false); err != nil {
			return err
		}
		if err := batch[len(batch)-1].Ack(true); err != nil {
			return err
		}
	}
}

// readExpired handles all that has expired in an inbox.
func (in *rabbitInbox) readExpired(ctx context.Context, conn *connection, ch *amqp.Channel, inbox string) error {
	for {
		batch, err := conn.fetch(ch, expiredQueue(inbox), inboxPrefetch)
		if err != nil || len(batch) == 0 {
			return err
		}
		if err := in.handleBatch(ctx, batch, inbox, true); err != nil {
			return err
		}
		// One by one: a multiple ack would take in the inbox's waiting batch.
		for _, delivery := range batch {
			if err := delivery.Ack(false); err != nil {
				return err
			}
		}
	}
}

// wakeReader sends an empty message, a wake-up, to an idle inbox when messages wait in the
// queues that are read before it. No process can tell whether it is the active consumer, and
// if another read them they could be handled after the messages that were behind them.
func (in *rabbitInbox) wakeReader(ctx context.Context, conn *connection) error {
	for {
		expired, err := conn.inspect(expiredQueue(in.name))
		if err != nil {
			return err
		}
		if expired.Messages > 0 || in.classic != nil && in.classic.state() == hasMessages {
			inbox, err := conn.inspect(in.name)
			if err != nil {
				return err
			}
			if inbox.Messages == 0 {
				_ = in.publish(ctx, []outgoing{toQueue(in.name, amqp.Publishing{Type: wakeupType})}) // sent again at the next poll
			}
		}
		if !run.Sleep(ctx, inboxPoll) {
			return context.Cause(ctx)
		}
	}
}

func isWakeup(d amqp.Delivery) bool { return d.Type == wakeupType && len(d.Body) == 0 }

// handleBatch gives a batch to the handler and sets the invalid messages aside. Nil means that all may be acknowledged.
func (in *rabbitInbox) handleBatch(ctx context.Context, batch []amqp.Delivery, inbox string, expired bool) error {
	if batch = slices.DeleteFunc(slices.Clone(batch), isWakeup); len(batch) == 0 {
		return nil
	}
	messages := make([]Message, len(batch))
	for i, delivery := range batch {
		messages[i] = toMessage(delivery, inbox, expired)
		if inbox == in.name && !expired {
			messages[i].QueuedAfter = in.emptyAt
		}
		if expired || delivery.Expiration != "" {
			in.expirationSeen = time.Now()
		}
	}
	results := in.Handle(ctx, messages)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var invalid []outgoing
	for i, reason := range results[:min(len(results), len(batch))] {
		if reason != nil {
			invalid = append(invalid, in.invalid(batch[i], messages[i].Key, reason))
		}
	}
	if len(invalid) == 0 {
		return nil
	}
	return in.setAside(ctx, invalid...)
}
