package model

import (
	"time"
)

// Day is the unit that durations write as "d".
const Day = 24 * time.Hour

const (
	// MaxDelay is how far ahead a task may be due, and the longest hold: a year, leap or not.
	MaxDelay = 366 * Day
	// MaxPriority is the highest priority.
	MaxPriority = 9
	// MaxRetries is the most retries that a task may have.
	MaxRetries = 100
	// InboxLife is when an inbox task expires, unless it says otherwise.
	InboxLife = 30 * Day
)

// A TaskSpec is a backend's request for a task. A nil field stands for the default.
type TaskSpec struct {
	Push
	Delay      *time.Duration
	At         time.Time
	Priority   *int
	MaxRetries *int
	Hold       time.Duration
	Replace    bool
	Ack        bool
	Group      string
	Retry      []time.Duration
	Expires    time.Duration
	Inbox      bool
	// Users asks for one task for each of them. Target is then the first.
	Users []string

	// Stamp is set on a spec that was accepted earlier. It then does nothing to a task that was
	// posted since, and ReadAt is the moment from which its delay counts.
	Stamp  Stamp
	ReadAt time.Time
	// Once refuses the id even if its task has been removed lately.
	Once bool
}

// A Stamp puts posts and cancels in order. It is about the store's time in Unix nanoseconds.
type Stamp int64

// Time returns about when the stamp was given.
func (s Stamp) Time() time.Time { return time.Unix(0, int64(s)).UTC() }

// UserTaskID returns the id of one user's task among those that a spec with Users makes.
func UserTaskID(id, user string) string { return id + ":" + user }

// A Cancel is a backend's request to end one task, or else a group.
type Cancel struct {
	ID, Group string
	// Close is how long tasks that are posted to the group are cancelled too.
	Close time.Duration
}

// A Reason is why a task is dead.
type Reason string

// The reasons.
const (
	Offline Reason = "offline"
	Unacked Reason = "unacked"
	Nacked  Reason = "nacked"
	Expired Reason = "expired"
)

// Reasons lists the reasons.
var Reasons = []Reason{Offline, Unacked, Nacked, Expired}

// A State is where a task stands in its life.
type State string

// The states.
const (
	Scheduled State = "scheduled"
	Pending   State = "pending"
	Done      State = "done"
	Dead      State = "dead"
	Cancelled State = "cancelled"
	// Unknown is only for a [TaskEnd]: the task is not on record, and may come again.
	Unknown State = "unknown"
)

// States lists the states, in the order in which a task can pass through them.
var States = []State{Scheduled, Pending, Done, Dead, Cancelled}

// Final reports whether a task in this state has finished.
func (s State) Final() bool { return s != Scheduled && s != Pending }

// A Task is a push with a schedule. The tags give its stored form.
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
	Reason     Reason        `json:"reason,omitempty"`
	Detail     string        `json:"detail,omitempty"`

	Group       string          `json:"group,omitempty"`
	Retry       []time.Duration `json:"retry,omitempty"`   // the gap after each attempt; the last repeats
	Expires     time.Duration   `json:"expires,omitempty"` // counted from DueAt
	Inbox       bool            `json:"inbox,omitempty"`
	GeneratedID bool            `json:"generated_id,omitempty"`
}

// An Attempt is a task on its way to a user's connections.
type Attempt struct {
	Message
	Revision int
	Number   int // from 1
	// CreatedAt tells the task from one that had its id before and has been removed. It is zero if the
	// id was generated, and so cannot have been used before.
	CreatedAt time.Time
	// InboxDueAt is set for an inbox task, and is when it was due.
	InboxDueAt time.Time
}

// Attempt returns the task's latest attempt. One sent ahead of any attempt counts as the first.
func (t Task) Attempt() Attempt {
	a := Attempt{Message: Message{ID: t.ID, Event: t.Event, Data: []byte(t.Data)}, Revision: t.Revision, Number: max(t.Attempts, 1)}
	if !t.GeneratedID {
		a.CreatedAt = t.CreatedAt
	}
	if t.Inbox {
		a.InboxDueAt = t.DueAt
	}
	return a
}

// A TaskRef names a revision of a task. Zero stands for whichever is current.
type TaskRef struct {
	ID       string
	Revision int
}

// A TaskEnd tells a user's connections that a revision of a task needs no answer any more.
type TaskEnd struct {
	ID       string
	Revision int
	State    State
}
