package codec

import (
	"math"

	"github.com/thump/thump/internal/model"
)

// maxChecked is the most tasks that a client may ask about at once.
const maxChecked = 1000

// Attempt adds the fields of an attempt at a task.
func (w Writer) Attempt(a model.Attempt) Writer {
	w = w.String("id", a.ID).Int("revision", a.Revision).String("event", a.Event).Int("attempt", a.Number).Time("created_at", a.CreatedAt)
	if !a.InboxDueAt.IsZero() {
		w = w.Bool("inbox", true).Time("due_at", a.InboxDueAt)
	}
	return w.Raw("data", a.Data)
}

// Attempt reads what [Writer.Attempt] adds.
func (o *Object) Attempt() model.Attempt {
	return model.Attempt{
		Message:  model.Message{ID: o.String("id"), Event: o.String("event"), Data: o.Raw("data")},
		Revision: o.Int("revision", math.MaxInt32), Number: o.Int("attempt", math.MaxInt32),
		CreatedAt: o.Time("created_at"), InboxDueAt: o.Time("due_at"),
	}
}

// TaskRefs reads the field "tasks" of a check.
func (o *Object) TaskRefs() []model.TaskRef {
	o.Require("tasks")
	return List(o, "tasks", maxChecked, func(item *Object, name string) model.TaskRef {
		return Within(item, name, func(o *Object) model.TaskRef {
			o.Require("id")
			return model.TaskRef{ID: o.Key("id"), Revision: o.Int("revision", math.MaxInt32)}
		})
	})
}

// TaskEnd adds the fields of a task's end.
func (w Writer) TaskEnd(end model.TaskEnd) Writer {
	return w.String("id", end.ID).Int("revision", end.Revision).String("state", string(end.State))
}

// TaskEnd reads what [Writer.TaskEnd] adds.
func (o *Object) TaskEnd() model.TaskEnd {
	return model.TaskEnd{ID: o.String("id"), Revision: o.Int("revision", math.MaxInt32), State: model.State(o.String("state"))}
}
