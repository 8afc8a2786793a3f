package mq

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/thump/thump/internal/run"
)

// rabbit is the driver for RabbitMQ.
type rabbit struct {
	addresses  []address
	namespace  string
	replicate  bool
	startAfter <-chan struct{} // see Config
	log        *slog.Logger

	health *health
	main   *pair
	// inboxes connects at its first use. With a pair of their own, nothing that
	// other programs put in an inbox can break or delay the main connections.
	inboxes func() *pair

	open        context.Context // ends at close, with errClosed
	markClosed  context.CancelCauseFunc
	connector   *run.Group // keeps the connections
	supervisors *run.Group // stopped first, so that the handlers' last acks go out
}

func startRabbit(addresses []address, namespace string, replicate bool, startAfter <-chan struct{}, log *slog.Logger) *rabbit {
	r := &rabbit{
		addresses: addresses, namespace: namespace, replicate: replicate, startAfter: startAfter, log: log,
		health: newHealth(log), connector: run.NewGroup(), supervisors: run.NewGroup(),
	}
	r.open, r.markClosed = context.WithCancelCause(context.Background())
	r.main = newPair(namespace, r.health, condition{essential: true})
	r.inboxes = sync.OnceValue(func() *pair {
		p := newPair(namespace+" inbox", r.health, condition{})
		r.connector.Go(func(ctx context.Context) { p.follow(ctx, r.main) })
		return p
	})
	r.connector.Go(r.stayConnected)
	return r
}

func (r *rabbit) name(suffix string) string { return r.namespace + "." + suffix }

// heldBack reports whether the endpoints still wait for [Config.StartAfter].
func (r *rabbit) heldBack() bool {
	select {
	case <-r.startAfter:
		return false
	default:
		return r.startAfter != nil
	}
}

func (r *rabbit) Ready() error {
	if r.heldBack() {
		_, err := r.health.check(r.main.consuming, r.main.publishing)
		return cmp.Or(context.Cause(r.open), err)
	}
	return cmp.Or(context.Cause(r.open), r.health.ready())
}

func (r *rabbit) QueuesDown() []string { return r.health.queuesDown() }

func (r *rabbit) Close() error {
	r.markClosed(errClosed)
	joined := stopWithin(r.supervisors, closeGrace)
	stopWithin(r.connector, 3*closeTimeout)
	// A supervisor that was waiting on a dead link has been freed by now.
	if !joined && !stopWithin(r.supervisors, closeTimeout) {
		return errStuck
	}
	return nil
}

func (r *rabbit) stayConnected(ctx context.Context) {
	next := 0 // the address to try next
	repeat(ctx, func() {
		conn, err := r.dialAny(ctx, &next)
		if err == nil {
			defer conn.close()
			err = r.main.serve(ctx, conn)
		}
		if ctx.Err() == nil {
			r.main.consuming.set(err)
		}
	})
}

// dialAny tries each address once. Its error tells what happened at each.
func (r *rabbit) dialAny(ctx context.Context, next *int) (*connection, error) {
	var failures error
	for range r.addresses {
		conn, err := r.main.dialConsumer(ctx, r.addresses[*next])
		*next = (*next + 1) % len(r.addresses)
		if err == nil {
			return conn, nil
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return nil, failures
}
