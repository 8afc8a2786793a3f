package bench

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/thump/thump/internal/format/codec"
)

// Campaign posts one task for many users, due in an hour, and then counts and cancels its group.
type Campaign struct {
	Users int `default:"100000" help:"Users in the one request."`
}

// Check implements [Work].
func (w Campaign) Check() error { return checkRange("--users", w.Users, 1, codec.MaxList) }

func (w Campaign) do(ctx context.Context, r *run) error {
	steps := []struct {
		name string
		do   func() error
	}{
		{"accept", func() error { return r.addGroup(ctx, w.Users, time.Now().Add(time.Hour)) }},
		{"record the rest", func() error { return r.awaitGroup(ctx, "scheduled", w.Users) }},
		{"count", func() error { return r.awaitGroup(ctx, "scheduled", w.Users) }},
		{"cancel", func() error {
			_, err := r.call(ctx, r.node(1), http.MethodDelete, "/v1/groups/"+r.name, nil)
			return err
		}},
		{"count all as cancelled", func() error { return r.awaitGroup(ctx, "cancelled", w.Users) }},
	}
	for _, step := range steps {
		r.begin(step.name, 0)
		start := r.now()
		if err := step.do(); err != nil {
			return err
		}
		r.record("time to "+step.name, milliseconds(r.now()-start), "ms")
	}
	return nil
}

// addGroup posts one task without retries for users 0 to count-1. Its group is the run's name.
func (r *run) addGroup(ctx context.Context, count int, at time.Time) error {
	users := make([]string, count)
	for i := range users {
		users[i] = r.user(i)
	}
	body, err := json.Marshal(map[string]any{
		"id": r.name, "users": users, "at": at, "max_retries": 0, "data": json.RawMessage(newPayloads(taskSize).append(nil, 0)),
	})
	if err == nil {
		_, err = r.call(ctx, r.node(0), http.MethodPost, "/v1/tasks", body)
	}
	return err
}

// awaitGroup waits until the run's group has count tasks in the state.
func (r *run) awaitGroup(ctx context.Context, state string, count int) error {
	for {
		body, err := r.call(ctx, r.node(1), http.MethodGet, "/v1/groups/"+r.name, nil)
		if err != nil {
			return err
		}
		var group struct{ Tasks map[string]int }
		if err := json.Unmarshal(body, &group); err != nil || group.Tasks[state] == count {
			return err
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
