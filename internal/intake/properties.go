package intake

import (
	"time"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/mq"
)

// readOrders reads a letter's tasks, and lets its properties say what its body does not.
func readOrders(parser push.Parser, letter mq.Letter, now time.Time) ([]push.Order, error) {
	orders, _, err := parser.Orders(letter.Body)
	if err != nil {
		return nil, err
	}
	// A timestamp has whole seconds. Counting from the end of its second is never early.
	var waited time.Duration
	if !letter.Timestamp.IsZero() {
		waited = max(now.Sub(letter.Timestamp.Add(time.Second)), 0)
	}
	for i := range orders {
		o := &orders[i]
		if o.Delay == nil && o.At.IsZero() {
			if letter.Expiration > push.MaxDelay {
				return nil, push.Invalid.Errorf("the property expiration is more than a year, which is the limit; it counts milliseconds")
			}
			o.Delay = &letter.Expiration
		}
		if o.Delay != nil {
			o.Delay = new(max(*o.Delay-waited, 0))
		}
		if o.Priority == nil && letter.Priority > 0 {
			if letter.Priority > push.MaxPriority {
				return nil, push.Invalid.Errorf("the property priority must be from 0 to %d, not %d", push.MaxPriority, letter.Priority)
			}
			o.Priority = new(int(letter.Priority))
		}
	}
	return orders, nil
}
