package mq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A queue's arguments cannot change, so each retry interval has a requeue queue
// of its own, and the main queue rejects to an exchange to which one of them is
// bound. AMQP cannot list bindings, so whoever binds a requeue queue leaves a
// marker with its name in the queue <name>_interval.

const (
	maxMarkers    = 100
	markerTimeout = 2 * time.Second
)

func (q *rabbitQueue) retryExchange() string { return q.name + "_retry" }
func (q *rabbitQueue) requeuePrefix() string { return q.name + "_requeue_" }
func (q *rabbitQueue) markerQueue() string   { return q.name + "_interval" }

// rejections finds the entry for a job's failed attempts, which is zero if there
// were none. Passes through the requeue queues would also count the times that
// a policy took the job out of the main queue.
func (q *rabbitQueue) rejections(history []deadLettering) deadLettering {
	for _, entry := range history {
		if entry.queue == q.name && entry.reason == "rejected" {
			return entry
		}
	}
	return deadLettering{}
}

// restOfInterval returns what a job has still to wait if a policy's message-ttl or
// max-length has just taken it out of a requeue queue. x-death has whole seconds,
// and only of a first pass, so where it is unclear the job waits longer.
func (q *rabbitQueue) restOfInterval(history []deadLettering) time.Duration {
	entered := q.rejections(history)
	if entered.count == 0 {
		return 0
	}
	left := history[0]
	ms, isRequeue := strings.CutPrefix(left.queue, q.requeuePrefix())
	if !isRequeue {
		return 0
	}
	interval, waited := parseMilliseconds(ms), left.before.Sub(entered.before)
	switch firstPass := left.count == 1 && entered.count == 1; {
	case firstPass && waited+time.Second < interval:
		return interval - max(waited-time.Second, 0)
	case left.reason == "maxlen":
		return interval
	default:
		return 0
	}
}

// requeueQueue describes the requeue queue of this process's interval.
func (q *rabbitQueue) requeueQueue() queue {
	interval := (q.RetryInterval + time.Millisecond - 1).Truncate(time.Millisecond)
	return q.ttlQueue(fmt.Sprint(q.requeuePrefix(), interval.Milliseconds()), interval)
}

// claimRetries leaves this process's requeue queue the only one that is bound. Others
// keep their messages and pass them on in time. It runs at every redeclaration, so
// the interval of the processes that remain is the one that lasts.
func (q *rabbitQueue) claimRetries(ctx context.Context, conn *connection) error {
	own := q.requeueQueue().name
	// Markers that are not acknowledged go back when the channel closes.
	err := conn.withChannel(func(ch *amqp.Channel) error {
		markers, err := conn.fetch(ch, q.markerQueue(), maxMarkers)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(markers, func(marker amqp.Delivery) bool { return string(marker.Body) == own })
		if i >= 0 {
			markers = slices.Delete(markers, i, i+1)
		} else if !q.publishMarker(ctx, own) {
			return nil // retries work as they are, and the next redeclaration tries again
		}
		return q.unbindOthers(conn, own, markers)
	})
	if errors.Is(err, errLocked) {
		return nil
	}
	return err
}

func (q *rabbitQueue) publishMarker(ctx context.Context, requeue string) bool {
	ctx, cancel := context.WithTimeout(ctx, markerTimeout)
	defer cancel()
	marker := toQueue(q.markerQueue(), amqp.Publishing{Headers: amqp.Table{headerFormat: format}, Body: []byte(requeue)})
	return q.pair.publisher.Load().send(ctx, []outgoing{marker}) == nil
}

// unbindOthers discards the markers, and unbinds the requeue queues they name other than own.
func (q *rabbitQueue) unbindOthers(conn *connection, own string, markers []amqp.Delivery) error {
	for _, marker := range markers {
		if old := string(marker.Body); old != own && strings.HasPrefix(old, q.requeuePrefix()) && len(old) <= maxShortString {
			err := conn.withLock(q.name, func() error { return conn.rebind(q.retryExchange(), []string{""}, old, own) })
			if err != nil {
				return err
			}
			q.rabbit.log.Info("retries go to another requeue queue", "from", old, "to", own)
		}
		if err := marker.Ack(false); err != nil {
			return err
		}
	}
	return nil
}
