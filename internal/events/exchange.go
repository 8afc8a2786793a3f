package events

import (
	"context"
	"errors"

	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/mq"
)

// publishDue sends events in parts. Only reading an event tells its size, so a part is twice
// what the last full one could take.
func (o *Outbox) publishDue(ctx context.Context, due []string) error {
	for len(due) > 0 {
		count := min(max(o.readAtOnce, 1), len(due))
		records, left, err := o.claim(ctx, due[:count])
		if err != nil && !errors.Is(err, store.ErrUnreadable) { // the store has logged such a one
			o.readAtOnce = 1 // they may have been too large to read in time
			return err
		}
		if len(left) > 0 || count >= o.readAtOnce {
			o.readAtOnce = 2 * (count - len(left))
		}
		if err := o.publishAndRemove(ctx, records); err != nil {
			return err
		}
		due = append(left, due[count:]...)
	}
	return nil
}

func (o *Outbox) publishAndRemove(ctx context.Context, records []record) error {
	if len(records) == 0 {
		return nil
	}
	if err := o.publish(ctx, records); err != nil {
		return err
	}
	keys := make([]string, len(records))
	for i, r := range records {
		keys[i] = r.key()
	}
	return o.finish(ctx, keys...)
}

// publish sends events to the exchange. Those that fail are taken again when their claim ends.
// Those that a full queue refuses are not: every other queue has them, and would get them again.
func (o *Outbox) publish(ctx context.Context, records []record) error {
	messages := make([]mq.Event, len(records))
	for i, r := range records {
		messages[i] = mq.Event{Key: string(r.Type), ID: r.ID, Body: []byte(r.Body)}
	}
	confirming, cancel := context.WithTimeout(ctx, batch.Timeout)
	defer cancel()
	err := o.topic.Publish(confirming, messages...)
	sent := len(records)
	if refused, ok := errors.AsType[*mq.RefusedError](err); ok {
		o.count(exchangeLane, "refused", len(refused.Indexes))
		sent -= len(refused.Indexes)
	} else if err != nil {
		o.count(exchangeLane, "failed", len(records))
		return err
	}
	o.count(exchangeLane, "sent", sent)
	return nil
}
