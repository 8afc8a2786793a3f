package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// NewTask is a push with a schedule. Set exactly one of Channel, User and All.
type NewTask struct {
	Channel string
	User    string
	All     bool

	Data  any // as in [Push]
	Event string
	ID    string // generated unless set; unique among all tasks

	Delay time.Duration // up to a year
	At    time.Time     // instead of Delay; a past time means now

	Priority   *int // 0 to 9; nil means 0, or 5 for a core user
	MaxRetries *int // 0 to 100; nil means the node's --max-retries
	// Hold is how long after its due time the task waits for an offline user
	// without using attempts.
	Hold time.Duration
	// Replace restarts the task with this id, whatever its state. Each
	// replacement is a new revision, so it is not sent again if it may have
	// arrived.
	Replace bool
	// NoAck makes a user's task one ordinary push when due, as a task for a
	// channel or everyone always is.
	NoAck bool
}

// Task is a task as the node has it on record.
type Task struct {
	ID       string `json:"id"`
	Revision int    `json:"revision"`
	State    string `json:"state"` // scheduled, pending, done, dead or cancelled

	Channel string          `json:"channel,omitempty"`
	User    string          `json:"user,omitempty"`
	All     bool            `json:"all,omitempty"`
	Event   string          `json:"event,omitempty"`
	Data    json.RawMessage `json:"data"`

	Priority    int     `json:"priority"`
	Attempts    int     `json:"attempts"`
	MaxRetries  int     `json:"max_retries"`
	Ack         bool    `json:"ack"`
	HoldSeconds float64 `json:"hold,omitempty"`

	CreatedAt  time.Time `json:"created_at"`
	DueAt      time.Time `json:"due_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Reason     string    `json:"reason,omitempty"` // why it is dead: offline, unacked or nacked
	Detail     string    `json:"detail,omitempty"` // the client's words, from a nack

	// Duplicate says that adding the task changed nothing, because its id was
	// on record, perhaps from an earlier try of the same call.
	Duplicate bool `json:"duplicate,omitempty"`
}

// AddTask returns once the task is recorded and will run. An id that is on
// record with another target gives [ErrConflict].
func (c *Client) AddTask(ctx context.Context, task NewTask) (Task, error) {
	body, err := task.encode()
	if err != nil {
		return Task{}, err
	}
	return call[Task](ctx, c, request{method: http.MethodPost, path: "/v1/tasks", body: body, once: task.Replace})
}

// AddTasks adds up to 1,000 tasks, 8 MiB in all. If one is invalid, none is
// added.
func (c *Client) AddTasks(ctx context.Context, tasks []NewTask) ([]Task, error) {
	body, err := encodeBatch(tasks, NewTask.encode)
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	replaces := slices.ContainsFunc(tasks, func(t NewTask) bool { return t.Replace })
	return call[[]Task](ctx, c, request{method: http.MethodPost, path: "/v1/tasks", body: body, once: replaces})
}

func (t NewTask) encode() ([]byte, error) {
	if t.Replace && t.ID == "" {
		return nil, invalid("replace needs the id of the task to replace")
	}
	o := Push{Channel: t.Channel, User: t.User, All: t.All, Data: t.Data, Event: t.Event, ID: t.ID}.object()
	putSet(o, "delay", t.Delay.Seconds())
	putSet(o, "priority", t.Priority)
	putSet(o, "max_retries", t.MaxRetries)
	putSet(o, "hold", t.Hold.Seconds())
	putSet(o, "replace", t.Replace)
	if !t.At.IsZero() {
		o.put("at", t.At.UTC())
	}
	if t.NoAck {
		o.put("ack", false)
	}
	return o.bytes()
}

// Task returns a task, or [ErrNotFound].
func (c *Client) Task(ctx context.Context, id string) (Task, error) {
	return c.callTask(ctx, id, request{method: http.MethodGet})
}

// CancelTask cancels a task. One that is done gives [ErrConflict].
func (c *Client) CancelTask(ctx context.Context, id string) (Task, error) {
	return c.callTask(ctx, id, request{method: http.MethodDelete})
}

// RetryTask runs a dead task again, with fresh attempts and the next revision.
// One that is not dead gives [ErrConflict]. The request is not sent again if it
// may have arrived.
func (c *Client) RetryTask(ctx context.Context, id string) (Task, error) {
	return c.callTask(ctx, id, request{method: http.MethodPost, path: "/retry", once: true})
}

func (c *Client) callTask(ctx context.Context, id string, r request) (Task, error) {
	if id == "" {
		return Task{}, invalid("the task's id is empty")
	}
	r.path = "/v1/tasks/" + url.PathEscape(id) + r.path
	return call[Task](ctx, c, r)
}

// TaskFilter narrows a list of tasks. An empty field matches every task.
type TaskFilter struct {
	State string
	User  string
}

const tasksPerPage = 100

// Tasks yields the matching tasks, newest first, and fetches pages as the loop
// goes. An error is the last thing it yields.
func (c *Client) Tasks(ctx context.Context, filter TaskFilter) iter.Seq2[Task, error] {
	type page struct {
		Tasks []Task
		Next  string
	}
	return func(yield func(Task, error) bool) {
		for after := ""; ; {
			query := url.Values{"limit": {strconv.Itoa(tasksPerPage)}}
			for name, value := range map[string]string{"state": filter.State, "user": filter.User, "after": after} {
				if value != "" {
					query.Set(name, value)
				}
			}
			got, err := call[page](ctx, c, request{method: http.MethodGet, path: "/v1/tasks?" + query.Encode()})
			if err != nil {
				yield(Task{}, err)
				return
			}
			for _, task := range got.Tasks {
				if !yield(task, nil) {
					return
				}
			}
			if after = got.Next; after == "" {
				return
			}
		}
	}
}
