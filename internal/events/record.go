package events

import (
	"time"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/store"
)

// An Event is something that happened.
type Event struct {
	ID   string
	Type Type
	At   time.Time
	Data []byte // a JSON object
}

func (e Event) body() []byte {
	return codec.Write(make([]byte, 0, 128+len(e.Data))).String("id", e.ID).String("type", string(e.Type)).Time("timestamp", e.At).Raw("data", e.Data).End()
}

func (e Event) record(to destination, body []byte) record {
	return record{Destination: to, ID: e.ID, Type: e.Type, Body: string(body), CreatedAt: e.At, DueAt: e.At}
}

// A destination is the exchange or one webhook. Its name is a part of the keys of its records, and
// the label "lane" in metrics and logs.
type destination string

const (
	toExchange destination = "exchange"
	toWebhook  destination = "webhook" // the one of --webhook-url

	// otherWebhooksIndex has the events of all other destinations by age, since no node may know
	// their names any more.
	otherWebhooksIndex = "outbox-others"
)

func (to destination) index() string { return "outbox:" + string(to) }

// A record is an event on its way to one destination.
type record struct {
	Destination destination `json:"lane"`
	ID          string      `json:"id"`
	Type        Type        `json:"type,omitempty"`
	Body        string      `json:"body,omitempty"`
	CreatedAt   time.Time   `json:"created_at"`
	// DueAt is when any node may take the event.
	DueAt time.Time `json:"check_at"`
	// KeepUntil keeps the record, without its body, after the event was sent. Its id stays taken meanwhile.
	KeepUntil time.Time `json:"keep_until,omitzero"`
}

func (r *record) key() string                { return store.Join(string(r.Destination), r.ID) }
func (r *record) sent() bool                 { return r.Body == "" }
func (r *record) expired(now time.Time) bool { return now.Sub(r.CreatedAt) >= life }

var schema = store.Schema[record]{Name: "event", Indexes: func(key string, r *record) []store.IndexEntry {
	entries := []store.IndexEntry{store.Timed(r.Destination.index(), r.DueAt, key)}
	if r.Destination != toExchange && r.Destination != toWebhook {
		entries = append(entries, store.Timed(otherWebhooksIndex, r.CreatedAt, key))
	}
	return entries
}}
