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

func (e Event) record(l lane, body []byte) record {
	return record{Lane: l, ID: e.ID, Type: e.Type, Body: string(body), CreatedAt: e.At, CheckAt: dueNow(e.At)}
}

// A lane is a way out. Its name is a label of the metrics, and a part of the names of its records.
type lane string

const (
	exchangeLane lane = "exchange"
	webhookLane  lane = "webhook" // of the standard webhook

	// otherLanesIndex has the events of all other lanes by age, since nobody may remember a lane's name.
	otherLanesIndex = "outbox-others"
)

func (l lane) index() string { return "outbox:" + string(l) }

// A record is an event that has yet to leave by one lane.
type record struct {
	Lane      lane      `json:"lane"`
	ID        string    `json:"id"`
	Type      Type      `json:"type"`
	Body      string    `json:"body"` // empty once it has left
	CreatedAt time.Time `json:"created_at"`
	CheckAt   time.Time `json:"check_at"`            // from then on any node may take it
	KeepUntil time.Time `json:"keep_until,omitzero"` // even after it has left, so that its id stays taken
}

func (r *record) key() string { return store.Join(string(r.Lane), r.ID) }

func (r *record) fields(f *codec.Fields) {
	f.String("lane", (*string)(&r.Lane))
	f.String("id", &r.ID)
	f.String("type", (*string)(&r.Type))
	f.String("body", &r.Body)
	f.Time("created_at", &r.CreatedAt)
	f.Time("check_at", &r.CheckAt)
	f.Time("keep_until", &r.KeepUntil)
}

// dueNow returns a time that the very next walk of an index takes in.
func dueNow(now time.Time) time.Time { return now.Add(-time.Second) }

var schema = store.Schema[record]{Name: "event", Fields: (*record).fields, Indexes: func(key string, r *record) []store.IndexEntry {
	entries := []store.IndexEntry{store.Timed(r.Lane.index(), r.CheckAt, key)}
	if r.Lane != exchangeLane && r.Lane != webhookLane {
		entries = append(entries, store.Timed(otherLanesIndex, r.CreatedAt, key))
	}
	return entries
}}
