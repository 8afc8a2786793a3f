//go:build unix

package load

import (
	"net/http"
	"time"

	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// orderGroup posts the task for two users at once. A third of such groups are closed before, and a third cancelled after.
func (l *Load) orderGroup(task record.Task, body harness.Object) {
	group, users := task.ID, []string{task.User, "absent"}
	body["users"], body["delay"] = users, task.Delay.String()
	each := func(change func(*record.Task)) {
		for _, user := range users {
			l.rec.WithTask(group+":"+user, change)
		}
	}
	// A cancel that is answered before the due time must win. After that, an ack may.
	cancel := func(query string) {
		each(func(t *record.Task) { t.CancelSent = l.rec.Now() })
		_, ok := l.insist(http.MethodDelete, "/v1/groups/"+group+query, nil, http.StatusOK)
		if now := l.rec.Now(); ok && (query != "" || now < task.Sent+task.Delay) {
			each(func(t *record.Task) { t.Cancelled = now })
		}
	}

	task.Sent = l.rec.Now()
	for _, user := range users {
		task.ID, task.User = group+":"+user, user
		l.rec.WithTask(task.ID, func(t *record.Task) { *t = task })
	}
	fate := l.Dice.Pick("fate", 3)
	if fate == 0 {
		cancel("?close=1h")
	}
	if _, accepted := l.insist(http.MethodPost, "/v1/tasks", body, http.StatusAccepted); !accepted {
		return
	}
	each(func(t *record.Task) { t.Accepted = l.rec.Now() })
	if fate == 1 && sleep(l.ctx, l.Dice.Below("cancel", time.Second)) {
		cancel("")
	}
}
