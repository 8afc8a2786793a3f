package amqp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/thump/thump/internal/channel/stream"
	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/mq"
)

// Broadcast takes a message that a backend sent straight to every node.
func (in *Intake) Broadcast(id, encoding string, body []byte) {
	var pushes []model.Push
	body, err := codec.Inflate(encoding, body, codec.MaxBody)
	if err == nil {
		pushes, _, err = in.parser(id).Pushes(body)
	}
	if err != nil {
		in.Refuse("broadcast", err)
		return
	}
	for _, p := range pushes {
		for _, target := range p.Targets() {
			in.Streams.Receive(target, model.Entry{Message: p.Message})
		}
	}
}

// publish keeps the messages' order, and publishes the pushes between two lists together.
func (in *Intake) publish(ctx context.Context, messages []mq.Message) []error {
	refusals := make([]error, len(messages))
	var gathered []model.Push
	for i, message := range messages {
		if message.Headers[delayHeader] != nil {
			in.delayLog.Do(func() { in.Log.Warn(`x-delay on a push is ignored; publish it with the routing key "task"`) })
		}
		pushes, _, err := in.parser(message.ID).Pushes(message.Body)
		switch {
		case err != nil:
			refusals[i] = err
		case len(pushes) == 1 && pushes[0].List != nil:
			in.publishAll(ctx, gathered)
			in.publishAll(ctx, pushes)
			gathered = nil
		default:
			gathered = append(gathered, pushes...)
		}
	}
	in.publishAll(ctx, gathered)
	return refusals
}

func (in *Intake) publishAll(ctx context.Context, all []model.Push) {
	for pushes := range slices.Chunk(all, codec.MaxBatch) {
		var parts sync.WaitGroup
		for _, part := range in.Streams.Split(pushes) {
			parts.Go(func() { in.publishPart(ctx, part) })
		}
		parts.Wait()
	}
}

func (in *Intake) publishPart(ctx context.Context, pushes []model.Push) {
	_ = in.publishing.Retry(ctx, func(ctx context.Context) error {
		_, err := in.Streams.Publish(ctx, pushes...)
		// Trying again could outlast the five minutes in which a repeat is known as one.
		if errors.Is(err, stream.ErrUnconfirmed) {
			return nil
		}
		return err
	})
}
