package events

import (
	"fmt"
	"slices"
	"strings"
)

// A Type names a kind of event.
type Type string

// The types.
const (
	TaskDone    Type = "task.done"
	TaskDead    Type = "task.dead"
	UserOnline  Type = "user.online"
	UserOffline Type = "user.offline"
)

var types = []Type{TaskDone, TaskDead, UserOnline, UserOffline}

// ParseTypes returns the types that the patterns name: a type, "task.*", "user.*" or "*".
func ParseTypes(patterns []string) (chosen []Type, err error) {
	for _, pattern := range patterns {
		before := len(chosen)
		pattern = strings.TrimSpace(pattern)
		for _, t := range types {
			if group, _, _ := strings.Cut(string(t), "."); slices.Contains([]string{"*", group + ".*", string(t)}, pattern) {
				chosen = append(chosen, t)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("%q names no event; use task.done, task.dead, user.online, user.offline, task.*, user.* or *", pattern)
		}
	}
	return chosen, nil
}
