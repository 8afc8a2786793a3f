package task

import (
	"strconv"
	"strings"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A record is the truth about a task.
type record struct {
	model.Task
	// Generation tells the messages that count from those of before a replace, a retry or a wake.
	Generation string    `json:"generation"`
	IssuedAt   time.Time `json:"issued_at"` // when the generation began
	// NextAt is when the next step is due. For a finished task that is its removal.
	NextAt time.Time `json:"next_at"`
	// RequeuedAt is when the reconciler last enqueued the task.
	RequeuedAt time.Time `json:"rescued_at,omitzero"`

	// Held says that the task waits for its user to connect, and uses no attempts meanwhile.
	Held bool `json:"held,omitempty"`
	// Reached says that its user was online to be sent it.
	Reached bool `json:"reached,omitempty"`
	Nacked  bool `json:"nacked,omitempty"`
	// Tombstone marks a record that only keeps a message that is still about from restoring the task.
	Tombstone bool `json:"gone,omitempty"`

	// Stamp is when the revision was posted, or the task last cancelled.
	Stamp model.Stamp `json:"stamp,omitempty"`
	// DataKey names the task's data if that is stored apart. Data is then empty until it is loaded.
	DataKey  string `json:"data_key,omitempty"`
	DataSize int    `json:"data_size,omitempty"`
	// Announced marks an inbox task that was sent when it fell due, and needs no message any more.
	Announced bool `json:"announced,omitempty"`
	// ExpiredWhileDead marks a task that outlived its expires after it had died for another reason.
	ExpiredWhileDead bool `json:"expired,omitempty"`
}

// exists reports whether there is a task on record.
func (r *record) exists() bool { return r != nil && !r.Tombstone }

func (r *record) within(scope model.Scope) bool {
	return r.exists() && scope.Allows(r.Target.Channel())
}

func (r *record) unfinished() bool { return r != nil && !r.State.Final() }

func (r *record) expired() bool {
	return r.State == model.Dead && (r.Reason == model.Expired || r.ExpiredWhileDead)
}

// answerable reports whether clients may be showing the task, and an ack would make it done. A task
// that has used up its attempts stays so until it expires.
func (r *record) answerable() bool {
	return r.exists() && r.Ack && (r.State == model.Pending || r.State == model.Dead && !r.expired())
}

// queued reports whether a message should be on its way to the task's next step.
func (r *record) queued() bool { return r.unfinished() && !r.Announced }

// unsent reports whether the task has yet to have its first turn.
func (r *record) unsent() bool { return r.queued() && r.Attempts == 0 && !r.Held && !r.Reached }

func (r *record) user() string {
	if user, ok := r.Target.User(); ok {
		return user
	}
	return ""
}

func (r *record) size() int { return max(len(r.Data), r.DataSize) }

// The indexes that tasks of all users and groups share.
const (
	dueIndex      = "tasks-due"      // queued ones, by their next step
	expiryIndex   = "tasks-expiry"   // finished ones and tombstones, by their removal
	deadlineIndex = "tasks-deadline" // those that await their expiry, by when
	deadIndex     = "tasks-dead"     // dead ones, by when they died
	rankIndex     = "tasks-rank"     // unsent ones with a priority, by due time and then highest first
)

// lastMilli is later than any task's creation. Ranks count down from it, to list the newest first.
const lastMilli = 1e14 - 1

// listIndex holds the tasks in one state: one user's, or with none all.
func listIndex(state model.State, user string) string {
	return "tasks:" + store.Join(string(state), user)
}

// groupIndex holds a group's tasks in one state. A member is as in listIndex, joined with the
// task's channel, so that those within a scope can be counted without their records.
func groupIndex(state model.State, group string) string {
	return "group:" + store.Join(string(state), group)
}

// pendingIndex holds a user's pending tasks: by priority, then due time, then stamp.
func pendingIndex(user string) string { return "inbox:" + user }

// idsOf returns the ids in the members of any index of tasks.
func idsOf(members []string) []string {
	return each(store.IDs(members), func(rest string) string {
		id, _ := store.Split(rest)
		return id
	})
}

var schema = store.Schema[record]{Name: "task", Version: 2, Indexes: indexes, Upgrade: upgradeRecord}

func indexes(id string, r *record) []store.IndexEntry {
	in := make([]store.IndexEntry, 0, 6)
	if r.queued() {
		in = append(in, store.Timed(dueIndex, latest(r.NextAt, r.RequeuedAt), id))
	} else if r.State.Final() {
		in = append(in, store.Timed(expiryIndex, r.NextAt, id))
	}
	if r.Tombstone {
		return in
	}

	listed := store.Ranked(listIndex(r.State, ""), lastMilli-r.CreatedAt.UnixMilli(), id)
	in = append(in, listed)
	if user := r.user(); user != "" {
		in = append(in, store.IndexEntry{Index: listIndex(r.State, user), Member: listed.Member})
		if r.State == model.Pending {
			in = append(in, r.pendingEntry(user, id))
		}
	}

	if r.Group != "" {
		in = append(in, store.IndexEntry{Index: groupIndex(r.State, r.Group), Member: store.Join(listed.Member, r.Target.Channel())})
	}
	if r.awaitsExpiry() {
		in = append(in, store.Timed(deadlineIndex, r.DueAt.Add(r.Expires), id))
	}
	if r.ranked() {
		in = append(in, r.rankEntry(id))
	}
	if r.State == model.Dead {
		in = append(in, store.Timed(deadIndex, r.FinishedAt, id))
	}
	return in
}

func (r *record) pendingEntry(user, id string) store.IndexEntry {
	entry := store.Ranked(pendingIndex(user), r.pendingRank(), id)
	rank, _, _ := strings.Cut(entry.Member, " ")
	entry.Member = rank + "." + strconv.FormatInt(int64(r.Stamp), 10) + " " + id
	return entry
}

func (r *record) pendingRank() int64 {
	return int64(model.MaxPriority-r.Priority)*(lastMilli+1) + r.DueAt.UnixMilli()
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// group returns the name of the task's group. It is empty for no task.
func (r *record) group() string {
	if r == nil {
		return ""
	}
	return r.Group
}
