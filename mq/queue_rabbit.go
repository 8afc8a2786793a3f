package mq

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/thump/thump/internal/run"
	"golang.org/x/sync/errgroup"
)

// rabbitQueue is a work queue in RabbitMQ:
//
//	Put → <name>_delay_<ms> ─expires→ <name> ─rejected→ <name>_requeue_<ms> ─expires→ <name>
//	              ↑───── still early ────┘
//
// RabbitMQ only expires the message at the head of a queue, so all messages in
// a delay queue wait equally long and a delay is made up of several hops.
type rabbitQueue struct {
	QueueConfig
	*supervisor
}

func (r *rabbit) Queue(name string, cfg QueueConfig) Sender[Job] {
	q := r.startQueue(cfg, condition{queue: r.name(name)})
	if r.replicate {
		return withSpares(q).put
	}
	return q.put
}

// startQueue starts the queue that the condition names.
func (r *rabbit) startQueue(cfg QueueConfig, c condition) *rabbitQueue {
	q := &rabbitQueue{QueueConfig: cfg, supervisor: r.newSupervisor(r.main, c.queue, c)}
	q.start(q)
	return q
}

func (q *rabbitQueue) put(ctx context.Context, jobs ...Job) error {
	now := time.Now()
	messages := make([]outgoing, len(jobs))
	for i, job := range jobs {
		messages[i] = toQueue(q.queueFor(job.Delay), amqp.Publishing{
			Headers:  newEnvelope(job, now).headers(),
			Priority: min(job.Priority, maxPriority),
			Body:     job.Body,
		})
	}
	return q.publish(ctx, messages)
}

// ttlQueue describes a queue that passes each message to the main queue after ttl.
func (q *rabbitQueue) ttlQueue(name string, ttl time.Duration) queue {
	return queue{name: name, args: amqp.Table{
		"x-message-ttl":             ttl.Milliseconds(),
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": q.name,
	}}
}

func (q *rabbitQueue) topology() topology {
	t := topology{
		exchanges: []exchange{{q.retryExchange(), amqp.ExchangeFanout}},
		queues:    []queue{{name: q.name, args: amqp.Table{"x-max-priority": maxPriority, "x-dead-letter-exchange": q.retryExchange()}}},
	}
	for hop := minHop; hop <= q.MaxHop; hop *= 2 {
		t.queues = append(t.queues, q.ttlQueue(q.delayQueue(hop), hop))
	}
	if q.Handle != nil {
		requeue := q.requeueQueue()
		t.queues = append(t.queues, requeue, queue{name: q.markerQueue(), args: amqp.Table{"x-max-length": maxMarkers}})
		t.bindings = []binding{{queue: requeue.name, exchange: q.retryExchange()}}
	}
	return t
}

func (q *rabbitQueue) declare(ctx context.Context, conn *connection) error {
	t := q.topology()
	if err := conn.declare(t); err != nil {
		return err
	}
	// RabbitMQ 4 takes the declaration of a queue whose node is down. The queues may be
	// spread over the nodes, and a spare must take over if any of them is out of reach.
	for _, part := range t.queues {
		if part.name == q.name || q.rabbit.replicate {
			if _, err := conn.inspect(part.name); err != nil {
				return err
			}
		}
	}
	if err := conn.declare(topology{queues: []queue{q.rabbit.invalidQueue()}}); isOutOfReach(err) {
		return errors.New(err.Error()) // so that no spare is made, which would need the same queue
	} else if err != nil || q.Handle == nil {
		return err
	}
	return q.claimRetries(ctx, conn)
}

func (q *rabbitQueue) consume(ctx context.Context, conn *connection, ready func()) error {
	if q.Handle == nil {
		return consumeNothing(ctx, ready)
	}
	return conn.consume(ctx, q.name, q.Workers, func(ctx context.Context, c *consumer) error {
		ready()
		workers, ctx := errgroup.WithContext(ctx)
		for range q.Workers {
			workers.Go(func() error { return q.work(ctx, c) })
		}
		return workers.Wait()
	})
}

func (q *rabbitQueue) work(ctx context.Context, c *consumer) error {
	for {
		delivery, err := c.next(ctx)
		if err != nil {
			return err
		}
		if err := q.settle(ctx, delivery); err != nil {
			return err
		}
	}
}

// settle takes a delivery one step on. If it returns an error the delivery is
// unanswered, and RabbitMQ takes it back when the channel closes.
func (q *rabbitQueue) settle(ctx context.Context, d amqp.Delivery) error {
	env, err := readEnvelope(d.Headers)
	if err != nil {
		return q.discard(ctx, d, err)
	}
	history := readDeadLetterings(d.Headers)
	env.retries += int(max(q.rejections(history).count, 0))
	if rest := q.restOfInterval(history); rest > 0 {
		q.warn("a policy in rabbitmq cut a retry interval short", "queue", history[0].queue)
		env.due = time.Now().Add(rest)
	}
	wait := time.Until(env.due)
	if wait >= minHop {
		return q.postpone(ctx, d, env, min(longestHop(wait), q.hopLimit(history)))
	}
	if wait > 0 && !run.Sleep(ctx, wait) {
		return context.Cause(ctx)
	}

	err = q.Handle(ctx, Delivery{Body: d.Body, Priority: d.Priority, Retries: env.retries, Redelivered: d.Redelivered})
	if err == nil {
		return d.Ack(false)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if reason := giveUp(err, env.retries, env.maxRetries); reason != nil {
		return q.discard(ctx, d, reason)
	}
	return d.Reject(false)
}

// discard moves a job to the invalid queue.
func (q *rabbitQueue) discard(ctx context.Context, d amqp.Delivery, reason error) error {
	if err := q.setAside(ctx, q.invalid(d, d.RoutingKey, reason)); err != nil {
		return err
	}
	return d.Ack(false)
}
