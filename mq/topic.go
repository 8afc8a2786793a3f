package mq

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

const maxShortString = 255 // AMQP's limit on a routing key or a message id, in bytes

// An Event is a JSON message for other programs.
type Event struct {
	Key  string // the routing key, at most 255 bytes
	ID   string // the property message_id, at most 255 bytes
	Body []byte
}

// A Topic publishes events to the queues that other programs have bound to it.
// An event that matches no binding is dropped.
type Topic struct {
	publish Sender[Event]
}

// Topic opens the durable topic exchange <namespace>.<name>.
func (b *Broker) Topic(name string) *Topic { return &Topic{b.driver.Topic(name)} }

// Publish sends the events as persistent messages, and returns nil once the
// broker has confirmed them all. After a [RefusedError] every queue with room has
// every event, so sending them again would repeat them there.
func (t *Topic) Publish(ctx context.Context, events ...Event) error {
	for i, event := range events {
		if max(len(event.Key), len(event.ID)) > maxShortString {
			return fmt.Errorf("event %d has a key or id of more than %d bytes", i, maxShortString)
		}
	}
	return t.publish(ctx, events...)
}

func (r *rabbit) Topic(name string) Sender[Event] {
	s := r.newSupervisor(r.main, r.name(name), condition{})
	s.start(exchange{s.name, amqp.ExchangeTopic})
	return func(ctx context.Context, events ...Event) error {
		messages := make([]outgoing, len(events))
		for i, event := range events {
			messages[i] = outgoing{exchange: s.name, key: event.Key, Publishing: amqp.Publishing{
				ContentType:  "application/json",
				DeliveryMode: amqp.Persistent,
				MessageId:    event.ID,
				Body:         event.Body,
			}}
		}
		return s.publish(ctx, messages)
	}
}
