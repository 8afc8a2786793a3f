package amqp

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/mq"
)

// delayHeader is what backends set for RabbitMQ's delayed-message plugin.
const delayHeader = "x-delay"

// readTasks reads a message's tasks, and lets its properties say what its body does not.
func (in *Intake) readTasks(message mq.Message, now time.Time) ([]model.TaskSpec, error) {
	specs, _, err := in.parser(message.ID).Tasks(message.Body)
	if err != nil {
		return nil, err
	}
	// A timestamp has whole seconds. Counting from the end of its second is never early.
	var waited time.Duration
	if !message.Timestamp.IsZero() {
		waited = max(now.Sub(message.Timestamp.Add(time.Second)), 0)
	}
	for i := range specs {
		spec := &specs[i]
		if spec.Delay == nil && spec.At.IsZero() {
			delay, err := propertyDelay(message)
			if err != nil {
				return nil, err
			}
			spec.Delay = &delay
		}
		if spec.Delay != nil && *spec.Delay > 0 && waited > 0 {
			spec.Delay = new(max(*spec.Delay-waited, 0))
			in.warnOfClock(message)
		}
		if spec.Priority == nil && message.Priority > 0 {
			if message.Priority > model.MaxPriority {
				return nil, model.Invalid.Errorf("the property priority must be from 0 to %d, not %d", model.MaxPriority, message.Priority)
			}
			spec.Priority = new(int(message.Priority))
		}
	}
	return specs, nil
}

// maxClockLag is more than a publisher takes to send a message, and than a node that is frozen stays connected.
const maxClockLag = 30 * time.Second

// warnOfClock is called for a message whose timestamp shortens a delay. It warns if the message
// cannot have spent that time in the queue.
func (in *Intake) warnOfClock(message mq.Message) {
	if lag := message.QueuedAfter.Sub(message.Timestamp); lag > maxClockLag {
		in.clockLog.Do(func() {
			in.Log.Warn("a task's timestamp is from before it was published, so it falls due early; check the publisher's clock",
				"behind", lag.Round(time.Second).String())
		})
	}
}

// propertyDelay returns the delay in the header x-delay, or else in the property expiration.
func propertyDelay(message mq.Message) (time.Duration, error) {
	header := message.Headers[delayHeader]
	if header == nil {
		if message.Expiration > model.MaxDelay {
			return 0, model.Invalid.Errorf("the property expiration is more than a year, which is the limit; it counts milliseconds")
		}
		return message.Expiration, nil
	}
	// Libraries send it as an integer of any width, a float or text.
	text := fmt.Sprint(header)
	if raw, ok := header.([]byte); ok {
		text = string(raw)
	}
	ms, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err != nil || math.IsNaN(ms):
		return 0, model.Invalid.Errorf("the header x-delay must be a number of milliseconds, not %q", model.Excerpt(text))
	case ms > float64(model.MaxDelay.Milliseconds()):
		return 0, model.Invalid.Errorf("the header x-delay is more than a year, which is the limit; it counts milliseconds")
	}
	// The plugin negates the header of a message that it has already delayed.
	return time.Duration(math.Ceil(max(ms, 0))) * time.Millisecond, nil
}
