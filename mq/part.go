package mq

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

// checkUpInterval is how often a part declares its topology again. RabbitMQ
// tells nobody when a queue with no consumer, an exchange or a binding is deleted.
const checkUpInterval = 10 * time.Second

// A role is what a bus, a queue, an inbox or a topic does on a connection.
type role interface {
	// declare creates what is missing of the role's topology.
	declare(context.Context, *connection) error
	// consume calls ready once it has started, and runs until ctx ends or it fails.
	consume(ctx context.Context, conn *connection, ready func()) error
}

// A part keeps one role going. It fails and is set up again by itself, so a
// deleted queue does not disturb the other parts.
type part struct {
	rabbit    *rabbit
	name      string // of its main queue or its exchange
	condition *condition
	suspect   chan struct{} // brings the next check-up forward
}

func (r *rabbit) newPart(name string) *part {
	return &part{rabbit: r, name: name, condition: r.health.newCondition(), suspect: make(chan struct{}, 1)}
}

func (p *part) start(r role) {
	p.rabbit.parts.start(func(ctx context.Context) {
		repeat(ctx, func() {
			if conn := p.rabbit.awaitConnection(ctx); conn != nil {
				p.serve(ctx, conn, r)
			}
		})
	})
}

// serve plays the role on one connection until something fails.
func (p *part) serve(ctx context.Context, conn *connection, r role) {
	ctx, cancel := conn.during(ctx)
	defer cancel(nil)
	if err := r.declare(ctx, conn); err != nil {
		p.fail(conn, err)
		return
	}

	ready := make(chan struct{})
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		cancel(r.consume(ctx, conn, func() {
			p.condition.set(nil)
			close(ready)
		}))
	}()
	if _, err := receive(ctx, ready); err == nil {
		cancel(p.checkUp(ctx, conn, r))
	}
	p.fail(conn, context.Cause(ctx)) // at once, since the handlers may be slow to end
	<-finished
	p.fail(conn, context.Cause(ctx)) // and again, in case ready came late
}

func (p *part) checkUp(ctx context.Context, conn *connection, r role) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-p.suspect:
		case <-time.After(checkUpInterval):
		}
		if err := r.declare(ctx, conn); err != nil {
			return err
		}
	}
}

func (p *part) fail(conn *connection, err error) {
	if conn.amqp.IsClosed() || p.rabbit.parts.ctx.Err() != nil {
		p.condition.set(errConnecting) // not this part's fault
		return
	}
	p.condition.set(fmt.Errorf("%s: %w", p.name, err))
}

// consumeNothing is the consume of a role that only publishes.
func consumeNothing(ctx context.Context, ready func()) error {
	ready()
	<-ctx.Done()
	return context.Cause(ctx)
}

// publish sends messages and waits for their confirms. It waits for a set-up
// that is under way, but fails at once while something that it needs has failed.
func (p *part) publish(ctx context.Context, messages []message) error {
	if err := p.awaitSetUp(ctx); err != nil {
		return err
	}
	err := p.rabbit.publisher.Load().send(ctx, messages)
	if err != nil && ctx.Err() == nil {
		select {
		case p.suspect <- struct{}{}:
		default:
		}
	}
	return err
}

func (p *part) awaitSetUp(ctx context.Context) error {
	r := p.rabbit
	for {
		if err := cmp.Or(context.Cause(r.parts.ctx), context.Cause(ctx)); err != nil {
			return err
		}
		changed, err := r.health.check(r.consuming, r.publishing, p.condition)
		if err == nil || failed(err) {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-r.parts.ctx.Done():
		}
	}
}

// insist publishes until it succeeds or ctx ends.
func (p *part) insist(ctx context.Context, messages []message) error {
	for p.publish(ctx, messages) != nil {
		if !sleep(ctx, 250*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}
