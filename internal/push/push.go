package push

import (
	"fmt"
	"strconv"
)

const (
	// MaxBody is the size in bytes of the largest request or AMQP message.
	MaxBody = 8 << 20
	// MaxBatch is the number of items in the largest batch.
	MaxBatch = 1000
)

// A Push goes now to a target.
type Push struct {
	Target   Target
	ID       string
	Event    string
	Data     []byte // valid JSON, as it was sent
	Volatile bool
	// Key is what makes a push a repeat of an earlier one to its target: the id that its sender
	// chose. It is empty if the id was generated, since such a push cannot be a repeat.
	Key string
}

// Body renders the part of the push's frame that does not depend on its place in history.
func (p Push) Body() []byte {
	body := make([]byte, 0, len(p.ID)+len(p.Event)+len(p.Data)+len(`"id":"","event":"","data":}`))
	body = AppendString(append(body, `"id":`...), p.ID)
	if p.Event != "" {
		body = AppendString(append(body, `,"event":`...), p.Event)
	}
	body = append(append(body, `,"data":`...), p.Data...)
	return append(body, '}')
}

// A Parser reads the pushes and tasks that backends send.
type Parser struct {
	// MaxData is the size in bytes of the largest data.
	MaxData int
	// DefaultID, if set, is the id of an item that names none. In a batch, each such item gets
	// it with ":" and its index added.
	DefaultID string
}

// Pushes reads one push or an array of them, and reports which it was. They refer to body.
func (p Parser) Pushes(body []byte) (pushes []Push, batch bool, err error) {
	return parseItems(p, body, func(o *Object, id string) Push {
		o.Only("channel", "user", "all", "data", "event", "id", "volatile")
		one := p.read(o, id)
		one.Volatile = o.Bool("volatile")
		return one
	})
}

func parseItems[T any](p Parser, body []byte, read func(o *Object, defaultID string) T) (items []T, batch bool, err error) {
	if len(body) > MaxBody {
		return nil, false, TooLarge.Errorf("the body is %d bytes; the limit is 8 MiB, so send smaller batches", len(body))
	}
	body, err = checkJSON(body)
	if err != nil {
		return nil, false, err
	}
	if body[0] != '[' {
		o := newObject(body)
		return []T{read(o, p.DefaultID)}, false, o.Err()
	}
	for value := range values(body) {
		if len(items) == MaxBatch {
			return nil, true, TooLarge.Errorf("a batch holds at most %d items; split it", MaxBatch)
		}
		id := p.DefaultID
		if id != "" {
			id += ":" + strconv.Itoa(len(items))
		}
		o := newObject(value)
		item := read(o, id)
		if o.Err() != nil {
			return nil, true, InItem(len(items), o.Err())
		}
		items = append(items, item)
	}
	return items, true, nil
}

// InItem says which item of a batch, counted from 0, err is about.
func InItem(index int, err error) error { return fmt.Errorf("item [%d]: %w", index, err) }

// read reads the fields that pushes and tasks share.
func (p Parser) read(o *Object, defaultID string) Push {
	one := Push{Target: readTarget(o), Data: o.Raw("data"), Event: o.Name("event"), ID: o.Key("id")}
	if one.Data == nil {
		o.Failf("data is required; it may be any JSON value, even null")
	}
	if len(one.Data) > p.MaxData {
		o.Check(TooLarge.Errorf("data is %d bytes; the limit is %d (--max-data)", len(one.Data), p.MaxData))
	}
	if one.ID == "" && defaultID != "" {
		one.ID = defaultID
		o.Check(CheckName("message_id", defaultID))
	}
	if one.Key = one.ID; one.ID == "" {
		one.ID = NewID()
	}
	return one
}

func readTarget(o *Object) (target Target) {
	given := 0
	if o.Has("channel") {
		given++
		target = Target(o.Name("channel"))
		o.Check(CheckChannel(string(target)))
	}
	if o.Has("user") {
		given++
		target = User(o.Key("user"))
	}
	if o.Bool("all") {
		given++
		target = All
	}
	if given != 1 {
		o.Failf(`give exactly one target: "channel", "user" or "all": true`)
	}
	return target
}
