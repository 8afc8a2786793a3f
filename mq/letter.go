package mq

import (
	"errors"
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// toMessage reads a delivery from an inbox, or from the queue of what has expired in it.
func toMessage(d amqp.Delivery, inbox string, expired bool) Message {
	message := Message{
		Key: d.RoutingKey, ID: d.MessageId, Body: d.Body, Encoding: d.ContentEncoding, Priority: d.Priority, Headers: d.Headers,
		Expiration: parseMilliseconds(d.Expiration), Expired: expired,
	}
	if d.Timestamp.Unix() > 0 {
		message.Timestamp = d.Timestamp
	}
	if key, forwarded := d.Headers[headerForwardedKey].(string); forwarded && d.Exchange == "" {
		message.Key = key
		return message
	}
	if !expired {
		return message
	}
	history := readDeadLetterings(d.Headers)
	i := slices.IndexFunc(history, func(d deadLettering) bool { return d.queue == inbox })
	if i < 0 {
		return message
	}
	// RabbitMQ does not say whether the message's own expiration passed or a
	// policy's shorter one. All that is certain is that it was sent before it left.
	left := history[i]
	message.Key, message.Expiration = left.key, left.expiration
	if message.Timestamp.IsZero() {
		message.Expiration -= min(max(time.Since(left.before), 0), left.expiration)
	}
	return message
}

// fromMessage makes the message that forwards a message, and that toMessage reads.
func fromMessage(message Message) (amqp.Publishing, error) {
	headers := amqp.Table{}
	maps.Copy(headers, message.Headers)
	headers[headerForwardedKey] = message.Key
	if err := headers.Validate(); err != nil || len(message.ID) > maxShortString {
		return amqp.Publishing{}, errors.New("has a header or an id that AMQP cannot carry")
	}
	return amqp.Publishing{
		Headers: headers, MessageId: message.ID, Priority: message.Priority, Timestamp: message.Timestamp,
		ContentEncoding: message.Encoding, Body: message.Body,
	}, nil
}
