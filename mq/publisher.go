package mq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	errUnroutable  = errors.New("RabbitMQ had no queue for a message; the queue is being declared again")
	errUnconfirmed = errors.New("RabbitMQ did not confirm a message")
)

// A RefusedError says that some messages were each refused by a queue, and that
// the rest were confirmed. A queue refuses when it is full and its overflow is
// reject-publish, or when it has failed. Any other queue that a refused message
// was routed to has it.
type RefusedError struct {
	// Indexes are the places of the refused messages among those of the call.
	Indexes []int
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("a queue in RabbitMQ is full or has failed, and refused %d of the messages", len(e.Indexes))
}

func isRefused(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	return refused
}

// An outgoing message is a publishing and where it goes.
type outgoing struct {
	exchange, key string
	amqp.Publishing
}

// toQueue addresses a persistent message to one queue.
func toQueue(name string, p amqp.Publishing) outgoing {
	p.DeliveryMode = amqp.Persistent
	return outgoing{key: name, Publishing: p}
}

// mandatory says whether it is an error that no queue takes the message.
func (m *outgoing) mandatory() bool { return m.exchange == "" }

// A publisher sends confirmed messages on a connection that does nothing else,
// because under an alarm RabbitMQ stops reading from a connection that publishes.
// One goroutine writes, so that callers can give up while it is stuck.
type publisher struct {
	conn     *connection
	channel  *amqp.Channel
	requests chan request
	returned chan uint64                     // offers the number of messages that RabbitMQ has returned
	period   atomic.Pointer[unblockedPeriod] // written by run
}

// An unblockedPeriod is a period in which RabbitMQ takes messages. It ends, with
// the cause, at an alarm or with the publisher.
type unblockedPeriod struct {
	context.Context
	end context.CancelCauseFunc
}

type request struct {
	messages  []outgoing
	abandoned <-chan struct{}
	written   chan []*amqp.DeferredConfirmation // gets a confirm for each message that was written before any failure
}

func newPublisher(conn *connection) (*publisher, error) {
	ch, err := conn.amqp.Channel()
	if err != nil {
		return nil, err
	}
	if err := ch.Confirm(false); err != nil {
		return nil, err
	}
	p := &publisher{conn: conn, channel: ch, requests: make(chan request), returned: make(chan uint64)}
	p.unblock()
	return p, nil
}

func (p *publisher) unblock() {
	ctx, end := context.WithCancelCause(context.Background())
	p.period.Store(&unblockedPeriod{ctx, end})
}

// run publishes until ctx ends or the channel does, and then closes the connection.
// It reports each alarm, and nil when one is over.
func (p *publisher) run(ctx context.Context, report func(error)) error {
	ctx, cancel := p.conn.during(ctx)
	// The library's reader waits on these, so they are read or have room to the end.
	closed := p.channel.NotifyClose(make(chan *amqp.Error, 1))
	returns := p.channel.NotifyReturn(make(chan amqp.Return))
	alarms := p.conn.amqp.NotifyBlocked(make(chan amqp.Blocking))

	finished := make(chan struct{})
	go func() {
		defer close(finished)
		p.write(ctx)
	}()
	context.AfterFunc(ctx, func() {
		p.period.Load().end(context.Cause(ctx))
		p.conn.close()
	})

	var returned uint64
	for returns != nil || alarms != nil {
		select {
		case p.returned <- returned:
		case _, open := <-returns:
			if open {
				returned++
			} else {
				returns = nil
				cancel(p.failure(<-closed))
			}
		case alarm, open := <-alarms:
			if open {
				report(p.handleAlarm(alarm))
			} else {
				alarms = nil
			}
		}
	}
	p.period.Load().end(context.Cause(ctx))
	<-finished
	<-p.conn.alive.Done()
	return context.Cause(ctx)
}

func (p *publisher) failure(reason *amqp.Error) error {
	return fmt.Errorf("cannot publish to RabbitMQ at %s: %w", p.conn.address.host, closeCause(reason))
}

func (p *publisher) handleAlarm(alarm amqp.Blocking) error {
	current := p.period.Load()
	if alarm.Active {
		current.end(fmt.Errorf("RabbitMQ at %s has an alarm and takes no messages: %s", p.conn.address.host, alarm.Reason))
		return context.Cause(current)
	}
	if current.Err() != nil {
		p.unblock()
	}
	return nil
}

func (p *publisher) write(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case req := <-p.requests:
			req.written <- p.writeAll(req)
		}
	}
}

func (p *publisher) writeAll(req request) []*amqp.DeferredConfirmation {
	confirms := make([]*amqp.DeferredConfirmation, 0, len(req.messages))
	for i := range req.messages {
		select {
		case <-req.abandoned:
			return confirms
		default:
		}
		m := &req.messages[i]
		confirm, err := p.channel.PublishWithDeferredConfirm(m.exchange, m.key, m.mandatory(), false, m.Publishing)
		if err != nil {
			break
		}
		confirms = append(confirms, confirm)
	}
	return confirms
}

// send writes the messages, which are all mandatory or all not, and waits for their confirms.
func (p *publisher) send(ctx context.Context, messages []outgoing) error {
	period := p.period.Load()
	if err := context.Cause(period); err != nil || len(messages) == 0 {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(period, func() { cancel(context.Cause(period)) })()
	if !messages[0].mandatory() {
		return p.confirm(ctx, messages)
	}

	// A return comes before its message's confirm but does not say whose it is,
	// so it fails every mandatory send that is under way.
	before, err := receive(ctx, p.returned)
	if err != nil {
		return err
	}
	outcome := p.confirm(ctx, messages)
	if outcome != nil && !isRefused(outcome) {
		return outcome
	}
	after, err := receive(ctx, p.returned)
	if err == nil && after != before {
		return errUnroutable
	}
	return cmp.Or(err, outcome)
}

func (p *publisher) confirm(ctx context.Context, messages []outgoing) error {
	req := request{messages: messages, abandoned: ctx.Done(), written: make(chan []*amqp.DeferredConfirmation, 1)}
	select {
	case p.requests <- req:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	confirms, err := receive(ctx, req.written)
	if err != nil {
		return err
	}
	var refused []int
	for i, confirm := range confirms {
		if _, err := receive(ctx, confirm.Done()); err != nil {
			return err
		}
		if !confirm.Acked() {
			refused = append(refused, i)
		}
	}
	switch {
	// The library also reports a nack for all that is unanswered when the channel closes.
	case len(confirms) < len(messages), refused != nil && p.channel.IsClosed():
		return cmp.Or(context.Cause(ctx), errUnconfirmed)
	case refused != nil:
		return &RefusedError{Indexes: refused}
	default:
		return nil
	}
}
