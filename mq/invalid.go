package mq

import (
	"context"
	"errors"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	maxInvalidMessages = 10_000
	maxInvalidBytes    = 64 << 20
	maxInvalidBody     = 8 << 20 // so that one copy cannot push out all the others
	maxReason          = 1024    // bytes; all headers must fit in one frame
)

// invalidQueue drops its oldest messages when it is full.
func (r *rabbit) invalidQueue() queue {
	name := r.name("invalid")
	if r.replicate {
		name += quorumSuffix
	}
	return queue{name: name, quorum: r.replicate, args: amqp.Table{
		"x-max-length":       maxInvalidMessages,
		"x-max-length-bytes": maxInvalidBytes,
	}}
}

// invalid makes the copy of a delivery that goes to the invalid queue. It leaves
// out what could make RabbitMQ refuse, reroute or expire the copy: the sender's
// headers, user_id and expiration.
func (s *supervisor) invalid(d amqp.Delivery, key string, reason error) outgoing {
	text := reason.Error()
	headers := amqp.Table{
		headerFormat:          format,
		"x-thump-error":       strings.ToValidUTF8(text[:min(len(text), maxReason)], ""),
		"x-thump-queue":       s.name,
		"x-thump-routing-key": key,
	}
	if d.Expiration != "" {
		headers["x-thump-expiration"] = d.Expiration
	}
	if len(d.Body) > maxInvalidBody {
		headers["x-thump-size"] = int64(len(d.Body))
	}
	return toQueue(s.rabbit.invalidQueue().name, amqp.Publishing{
		Headers:         headers,
		ContentType:     d.ContentType,
		ContentEncoding: d.ContentEncoding,
		Priority:        d.Priority,
		CorrelationId:   d.CorrelationId,
		ReplyTo:         d.ReplyTo,
		MessageId:       d.MessageId,
		Timestamp:       d.Timestamp,
		Type:            d.Type,
		AppId:           d.AppId,
		Body:            d.Body[:min(len(d.Body), maxInvalidBody)],
	})
}

// setAside stores copies in the invalid queue. A policy can make that queue
// refuse new messages instead of dropping old ones, and its arguments cannot
// change, so the oldest are then dropped from here.
func (s *supervisor) setAside(ctx context.Context, copies ...outgoing) error {
	drop, emptied := 0, false
	for {
		err := s.publishWithRetry(ctx, copies...)
		refused, ok := errors.AsType[*RefusedError](err)
		if !ok {
			return err
		}
		if emptied && len(refused.Indexes) == len(copies) {
			return nil // even the empty queue has no room, so the copies are given up
		}
		for i, index := range refused.Indexes {
			copies[i] = copies[index]
		}
		copies = copies[:len(refused.Indexes)]

		// Each round drops more, since one large copy may need the room of many small ones.
		drop = min(max(2*drop, len(copies)), maxInvalidMessages)
		dropped, err := s.pair.conn.Load().dropOldest(s.rabbit.invalidQueue().name, drop)
		if err != nil {
			return err
		}
		emptied = dropped == 0
	}
}

// dropOldest discards up to limit messages from the head of a queue, and counts them.
func (c *connection) dropOldest(queue string, limit int) (dropped int, err error) {
	err = c.withChannel(func(ch *amqp.Channel) error {
		for ; dropped < limit; dropped++ {
			if _, found, err := ch.Get(queue, true); err != nil || !found {
				return err
			}
		}
		return nil
	})
	return dropped, err
}
