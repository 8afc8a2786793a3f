package mq

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/thump/thump/internal/run"
)

// queueFor names the queue for a job that has so long to wait.
func (q *rabbitQueue) queueFor(wait time.Duration) string {
	if wait < minHop {
		return q.name
	}
	return q.delayQueue(min(longestHop(wait), q.MaxHop))
}

// longestHop returns the longest hop within wait, which is at least minHop.
func longestHop(wait time.Duration) time.Duration {
	hop := minHop
	for hop <= wait/2 {
		hop *= 2
	}
	return hop
}

func (q *rabbitQueue) delayQueue(hop time.Duration) string {
	return fmt.Sprintf("%s_delay_%d", q.name, hop.Milliseconds())
}

// postpone moves a job that is early to the delay queue of that hop. If a policy
// limits that queue's length it takes a shorter hop: waiting for room would hold
// up the worker, and going back to a queue that pushed it out would push out the next.
func (q *rabbitQueue) postpone(ctx context.Context, d amqp.Delivery, env envelope, hop time.Duration) error {
	// Fresh headers: RabbitMQ drops a message whose x-death shows a cycle with no rejection.
	job := amqp.Publishing{Headers: env.headers(), Priority: d.Priority, Body: d.Body}
	for ; ; hop /= 2 {
		if hop < minHop && !run.Sleep(ctx, retryPause) {
			return context.Cause(ctx)
		}
		err := q.publishWithRetry(ctx, toQueue(q.delayQueue(max(hop, minHop)), job))
		if err == nil {
			return d.Ack(false)
		}
		if !isRefused(err) {
			return err
		}
	}
}

// hopLimit is the longest hop below that of the delay queue which has just pushed the job out, if one has.
func (q *rabbitQueue) hopLimit(history []deadLettering) time.Duration {
	if len(history) == 0 || history[0].reason != "maxlen" {
		return q.MaxHop
	}
	for hop := minHop; hop <= q.MaxHop; hop *= 2 {
		if history[0].queue == q.delayQueue(hop) {
			q.warn("a full queue in rabbitmq pushed out jobs", "queue", history[0].queue)
			return hop / 2
		}
	}
	return q.MaxHop
}
