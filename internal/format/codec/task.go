package codec

import (
	"strconv"
	"time"

	"github.com/thump/thump/internal/model"
)

// AppendTask appends a task as the API and events show it.
func AppendTask(t model.Task, dst []byte) []byte {
	w := Write(dst).String("id", t.ID).Int("revision", t.Revision).String("state", string(t.State))
	if user, ok := t.Target.User(); ok {
		w = w.String("user", user)
	} else if t.Target == model.All {
		w = w.Bool("all", true)
	} else {
		w = w.String("channel", string(t.Target))
	}
	w = w.String("event", t.Event).Raw("data", []byte(t.Data)).
		Int("priority", t.Priority).Int("attempts", t.Attempts).Int("max_retries", t.MaxRetries).Bool("ack", t.Ack)
	if t.Hold > 0 {
		w = w.Raw("hold", appendSeconds(t.Hold, nil))
	}
	if t.Retry != nil {
		w = AppendArray(w.Name("retry"), t.Retry, appendSeconds)
	}
	if t.Expires > 0 {
		w = w.Raw("expires", appendSeconds(t.Expires, nil))
	}
	if t.Inbox {
		w = w.Bool("inbox", true)
	}
	return w.String("group", t.Group).Time("created_at", t.CreatedAt).Time("due_at", t.DueAt).Time("finished_at", t.FinishedAt).
		String("reason", string(t.Reason)).String("detail", t.Detail).End()
}

func appendSeconds(d time.Duration, dst []byte) []byte {
	return strconv.AppendFloat(dst, d.Seconds(), 'f', -1, 64)
}
