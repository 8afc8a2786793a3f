package events

import (
	"context"

	"github.com/thump/thump/internal/batch"
	"github.com/thump/thump/mq"
)

// publish sends events to the exchange. Those that fail are taken again when their claim ends.
func (o *Outbox) publish(ctx context.Context, records []record) error {
	messages, keys := make([]mq.Event, len(records)), make([]string, len(records))
	for i, r := range records {
		messages[i], keys[i] = mq.Event{Key: string(r.Type), ID: r.ID, Body: []byte(r.Body)}, r.key()
	}
	confirming, cancel := context.WithTimeout(ctx, batch.Timeout)
	defer cancel()
	if err := o.topic.Publish(confirming, messages...); err != nil {
		o.count(exchangeLane, "failed", len(records))
		return err
	}
	o.count(exchangeLane, "sent", len(records))
	return o.remove(ctx, keys...)
}
