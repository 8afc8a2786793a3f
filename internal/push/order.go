package push

import "time"

const (
	// MaxDelay is how far ahead a task may be due, and the longest hold: a year, leap or not.
	MaxDelay = 366 * Day
	// MaxPriority is the highest priority.
	MaxPriority = 9
	// MaxRetries is the most retries that a task may have.
	MaxRetries = 100
)

// An Order is a backend's request for a task. Nil stands for what the backend left to us.
type Order struct {
	Push
	Delay      *time.Duration
	At         time.Time
	Priority   *int
	MaxRetries *int
	Hold       time.Duration
	Replace    bool
	Ack        bool
}

// Orders reads one order or an array of them, and reports which it was. They refer to body.
func (p Parser) Orders(body []byte) (orders []Order, batch bool, err error) {
	return parseItems(p, body, p.readOrder)
}

func (p Parser) readOrder(o *Object, defaultID string) Order {
	o.Only("channel", "user", "all", "data", "event", "id", "delay", "at", "priority", "max_retries", "hold", "replace", "ack")
	order := Order{Push: p.read(o, defaultID), At: readAt(o), Hold: readSpan(o, "hold"), Replace: o.Bool("replace")}
	if o.Has("delay") {
		order.Delay = new(readSpan(o, "delay"))
		if o.Has("at") {
			o.Failf("delay and at are both given; keep one")
		}
	}
	if o.Has("priority") {
		order.Priority = new(o.Int("priority", MaxPriority))
	}
	if o.Has("max_retries") {
		order.MaxRetries = new(o.Int("max_retries", MaxRetries))
	}

	_, toUser := order.Target.User()
	order.Ack = o.Bool("ack") || toUser && !o.Has("ack")
	switch {
	case order.Ack && !toUser:
		o.Failf("ack is only for a task to a user; one to a channel or to everyone becomes an ordinary push, so leave it out")
	case order.Hold > 0 && !toUser:
		o.Failf("hold is only for a task to a user; leave it out")
	case order.Replace && order.Key == "":
		o.Failf("replace needs the id of the task to restart")
	}
	return order
}

func readSpan(o *Object, name string) time.Duration {
	d := o.Duration(name)
	if d > MaxDelay {
		o.Failf("%s %s is more than a year, which is the limit; a bare number counts seconds", name, Excerpt(o.Value(name)))
	}
	return d
}

func readAt(o *Object) time.Time {
	if !o.Has("at") {
		return time.Time{}
	}
	text := o.String("at")
	at, err := ParseTime(text)
	switch {
	case err != nil:
		o.Failf("at %v", err)
	case time.Until(at) > MaxDelay:
		o.Failf("at %q is more than a year away, which is the limit", text)
	}
	return at
}
