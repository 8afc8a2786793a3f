package push

import (
	"strconv"
	"time"
)

// A State is where a task stands in its life.
type State string

// The states.
const (
	Scheduled State = "scheduled"
	Pending   State = "pending"
	Done      State = "done"
	Dead      State = "dead"
	Cancelled State = "cancelled"
)

// States lists the states, in the order in which a task can pass through them.
var States = []State{Scheduled, Pending, Done, Dead, Cancelled}

// Final reports whether a task in this state has finished.
func (s State) Final() bool { return s != Scheduled && s != Pending }

// A Task is a push with a schedule. The tags give its stored form; [Task.AppendJSON] gives what backends see.
type Task struct {
	ID         string        `json:"id"`
	Revision   int           `json:"revision"`
	State      State         `json:"state"`
	Target     Target        `json:"target"`
	Event      string        `json:"event,omitempty"`
	Data       string        `json:"data,omitempty"` // JSON, kept as a string so that no encoder rewrites it
	Priority   int           `json:"priority,omitempty"`
	MaxRetries int           `json:"max_retries,omitempty"`
	Hold       time.Duration `json:"hold,omitempty"`
	Ack        bool          `json:"ack,omitempty"`
	Attempts   int           `json:"attempts,omitempty"`
	CreatedAt  time.Time     `json:"created_at,omitzero"`
	DueAt      time.Time     `json:"due_at,omitzero"`
	FinishedAt time.Time     `json:"finished_at,omitzero"`
	Reason     string        `json:"reason,omitempty"`
	Detail     string        `json:"detail,omitempty"`
}

// AppendJSON appends the task as the API and events show it.
func (t Task) AppendJSON(dst []byte) []byte {
	w := Write(dst).String("id", t.ID).Int("revision", t.Revision).String("state", string(t.State))
	if user, ok := t.Target.User(); ok {
		w = w.String("user", user)
	} else if t.Target == All {
		w = w.Bool("all", true)
	} else {
		w = w.String("channel", string(t.Target))
	}
	w = w.String("event", t.Event).Raw("data", []byte(t.Data)).
		Int("priority", t.Priority).Int("attempts", t.Attempts).Int("max_retries", t.MaxRetries).Bool("ack", t.Ack)
	if t.Hold > 0 {
		w = w.Raw("hold", strconv.AppendFloat(nil, t.Hold.Seconds(), 'f', -1, 64))
	}
	return w.Time("created_at", t.CreatedAt).Time("due_at", t.DueAt).Time("finished_at", t.FinishedAt).
		String("reason", t.Reason).String("detail", t.Detail).End()
}

// Frame renders the task frame for the task's latest attempt. One sent ahead of any attempt counts as the first.
func (t Task) Frame() []byte {
	return Frame("task").String("id", t.ID).Int("revision", t.Revision).String("event", t.Event).
		Int("attempt", max(t.Attempts, 1)).Raw("data", []byte(t.Data)).End()
}
