package client

import (
	"context"
	"net/http"
	"time"
)

// GroupReceipt is the answer to a task for many users.
type GroupReceipt struct {
	ID    string `json:"id"`
	Group string `json:"group"`
	Count int    `json:"count"`
}

// AddTaskForUsers adds a task that names no target for each of up to 100,000
// users, with the id "<ID>:<user>" and by default the group ID. Recording may go
// on after it returns. Repeating it adds only those that are missing.
func (c *Client) AddTaskForUsers(ctx context.Context, users []string, task NewTask) (GroupReceipt, error) {
	if len(users) == 0 {
		return GroupReceipt{}, invalid("users is empty; name one at least")
	}
	body, err := task.object(users).bytes()
	if err != nil {
		return GroupReceipt{}, err
	}
	return call[GroupReceipt](ctx, c, request{method: http.MethodPost, path: "/v1/tasks", body: body, once: task.Replace})
}

// Group is a count of the tasks on record that share a group.
type Group struct {
	Name string `json:"group"`
	// Tasks has a count for each state, and for "skipped" if the ids of some
	// users' tasks belonged to another target.
	Tasks map[string]int `json:"tasks"`
}

// Group counts a group's tasks. One with none gives [ErrNotFound].
func (c *Client) Group(ctx context.Context, group string) (Group, error) {
	return getByName[Group](ctx, c, "/v1/groups/{group}", group, nil)
}

// CancelGroup cancels a group's tasks, and those that are posted to it within
// closeFor, which may be zero. No attempt begins after it returns; the counts may follow.
func (c *Client) CancelGroup(ctx context.Context, group string, closeFor time.Duration) error {
	path, err := route("/v1/groups/{group}", group)
	if err != nil {
		return err
	}
	if closeFor != 0 {
		path += parameters{"close": closeFor.String()}.encode()
	}
	_, err = call[struct{}](ctx, c, request{method: http.MethodDelete, path: path})
	return err
}
