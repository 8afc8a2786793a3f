package task

import "github.com/thump/thump/internal/format/codec"

// These lists repeat the structs' tags, in their order, and a test holds them to that.

func (r *record) fields(f *codec.Fields) {
	f.String("id", &r.ID)
	codec.IntField(f, "revision", &r.Revision)
	f.String("state", (*string)(&r.State))
	f.String("target", (*string)(&r.Target))
	f.String("event", &r.Event)
	f.String("data", &r.Data)
	codec.IntField(f, "priority", &r.Priority)
	codec.IntField(f, "max_retries", &r.MaxRetries)
	codec.IntField(f, "hold", &r.Hold)
	f.Bool("ack", &r.Ack)
	codec.IntField(f, "attempts", &r.Attempts)
	f.Time("created_at", &r.CreatedAt)
	f.Time("due_at", &r.DueAt)
	f.Time("finished_at", &r.FinishedAt)
	f.String("reason", (*string)(&r.Reason))
	f.String("detail", &r.Detail)
	f.String("group", &r.Group)
	f.Durations("retry", &r.Retry)
	codec.IntField(f, "expires", &r.Expires)
	f.Bool("inbox", &r.Inbox)
	f.Bool("generated_id", &r.GeneratedID)

	f.String("generation", &r.Generation)
	f.Time("issued_at", &r.IssuedAt)
	f.Time("next_at", &r.NextAt)
	f.Time("rescued_at", &r.RequeuedAt)
	f.Bool("held", &r.Held)
	f.Bool("reached", &r.Reached)
	f.Bool("nacked", &r.Nacked)
	f.Bool("gone", &r.Tombstone)
	codec.IntField(f, "stamp", &r.Stamp)
	f.String("data_key", &r.DataKey)
	codec.IntField(f, "data_size", &r.DataSize)
	f.Bool("announced", &r.Announced)
	f.Bool("expired", &r.ExpiredWhileDead)
}

func (m *message) fields(f *codec.Fields) {
	codec.IntField(f, "format", &m.Format)
	codec.ObjectField(f, "task", &m.Task, (*record).fields)
	f.Time("sent_at", &m.SentAt)
	f.Uint("epoch", &m.Epoch)
	f.Bool("probe", &m.Probe)
	f.Bool("bulk", &m.Bulk)
}
