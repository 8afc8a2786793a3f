package mq

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/thump/thump/internal/run"
	"golang.org/x/sync/errgroup"
)

// batchBytes ends a batch: the message that reaches it is the last.
const batchBytes = 4 << 20

// A consumer gives a queue's messages, which must be acknowledged.
type consumer struct {
	channel    *amqp.Channel
	deliveries chan amqp.Delivery // has room for the whole prefetch
}

// consume lends a consumer to use, with a context that ends when RabbitMQ takes
// it away. It ends by closing the channel, which unlike cancelling the consumer
// puts what is unacknowledged back in order.
func (c *connection) consume(ctx context.Context, queue string, prefetch int, use func(context.Context, *consumer) error) error {
	// Consume would wait without a limit for a queue whose node is down, and inspect does not.
	if _, err := c.inspect(queue); err != nil {
		return err
	}
	return c.withChannel(func(ch *amqp.Channel) error {
		if err := ch.Qos(prefetch, 0, false); err != nil {
			return err
		}
		source, err := ch.Consume(queue, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		consumer := &consumer{channel: ch, deliveries: make(chan amqp.Delivery, prefetch)}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return consumer.fill(ctx, queue, source) })
		group.Go(func() error { return c.watchConsumers(ctx, queue) })
		group.Go(func() error { return use(ctx, consumer) })
		return group.Wait()
	})
}

// watchConsumers fails once a queue has no consumer. RabbitMQ 4 may not tell a
// consumer that it is gone if its queue is deleted and declared again at once.
func (c *connection) watchConsumers(ctx context.Context, queue string) error {
	for run.Sleep(ctx, run.Timers.Redeclare) {
		state, err := c.inspect(queue)
		if err != nil {
			return err
		}
		if state.Consumers == 0 {
			return fmt.Errorf("RabbitMQ dropped the consumer of %s without notice", queue)
		}
	}
	return context.Cause(ctx)
}

// fill buffers the deliveries, so that gather can see how many have arrived.
func (c *consumer) fill(ctx context.Context, queue string, source <-chan amqp.Delivery) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case delivery, open := <-source:
			if !open {
				return fmt.Errorf("RabbitMQ cancelled the consumer of %s, as it does when a queue is deleted or its node goes down", queue)
			}
			select {
			case c.deliveries <- delivery:
			case <-ctx.Done():
			}
		}
	}
}

// next waits for a delivery. It gives none once ctx has ended.
func (c *consumer) next(ctx context.Context) (amqp.Delivery, error) {
	select {
	case <-ctx.Done():
		return amqp.Delivery{}, context.Cause(ctx)
	case delivery := <-c.deliveries:
		return delivery, context.Cause(ctx)
	}
}

// gather waits for a delivery and adds those that have already arrived. It must be the only reader.
func (c *consumer) gather(ctx context.Context, limit int) ([]amqp.Delivery, error) {
	first, err := c.next(ctx)
	if err != nil {
		return nil, err
	}
	batch, size := []amqp.Delivery{first}, len(first.Body)
	for len(c.deliveries) > 0 && len(batch) < limit && size < batchBytes {
		delivery := <-c.deliveries
		batch, size = append(batch, delivery), size+len(delivery.Body)
	}
	return batch, nil
}
