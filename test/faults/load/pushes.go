//go:build unix

package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
	"time"

	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// meOf is the record's name for a user's @me.
func meOf(user string) string { return "@me/" + user }

func (l *Load) orderPush() {
	size := l.Dice.Pick("size", 200)
	switch n := l.Dice.Pick("kind of push", 20); {
	case n == 0:
		l.Publish(nil, "@all", 1, size)
	case n == 1:
		l.Publish(nil, meOf(l.anyUser()), 1, size)
	case n == 2:
		l.Publish(nil, l.plainChannel(), 5, size)
	case n == 3:
		l.schedulePush(size)
	case n >= 16 && !l.FormatOne:
		[]func(int){l.publishExcluding, l.publishToList, l.publishValue, l.publishValue}[n-16](size)
	case n < 7 && l.Queue != nil:
		l.queuePush(size)
	default:
		l.Publish(nil, l.plainChannel(), 1, size)
	}
}

// newPush records a push as sent now, and returns it with its JSON.
func (l *Load) newPush(push record.Push, size int) (*record.Push, harness.Object) {
	push.ID = l.newID("push")
	data := fmt.Appendf(nil, `[%q,%q]`, push.ID, strings.Repeat("x", size))
	push.Sum, push.Sent = crc32.ChecksumIEEE(data), l.rec.Now()
	l.rec.With(func(r *record.Record) { r.Pushes[push.ID] = &push })

	body := harness.Object{"id": push.ID, "data": json.RawMessage(data)}
	if user, ok := strings.CutPrefix(push.Channel, meOf("")); ok {
		body["user"] = user
	} else if push.Channel == "@all" {
		body["all"] = true
	} else {
		body["channel"] = push.Channel
	}
	return &push, body
}

// deliver counts the tries that it takes to have the pushes accepted.
func (l *Load) deliver(try func() bool, pushes ...*record.Push) {
	l.persist(func() bool {
		accepted := try()
		l.rec.With(func(*record.Record) {
			for _, push := range pushes {
				if push.Tries++; accepted {
					push.Accepted = l.rec.Now()
				}
			}
		})
		return accepted
	})
}

// Publish sends a batch of pushes over HTTP until it is accepted, and returns
// the id of the last. The first try is at gateway, unless that is nil.
func (l *Load) Publish(gateway *Gateway, channel string, count, size int) string {
	pushes, bodies := make([]*record.Push, count), make([]harness.Object, count)
	for i := range pushes {
		pushes[i], bodies[i] = l.newPush(record.Push{Channel: channel}, size)
	}
	l.deliver(func() bool {
		response, ok := l.call(cmp.Or(gateway, l.anyGateway()), http.MethodPost, "/v1/pushes", bodies, http.StatusOK)
		gateway = nil
		if !ok {
			return false
		}
		var answers []struct{ Cursor string }
		if err := json.Unmarshal(response.Body, &answers); err != nil || len(answers) != count {
			l.t.Errorf("%d pushes were answered %s", count, response.Body)
			return true
		}
		l.rec.With(func(*record.Record) {
			for i, answer := range answers {
				pushes[i].Cursor = answer.Cursor
			}
		})
		return true
	}, pushes...)
	return pushes[count-1].ID
}

// PublishOnce makes one try in the background, as a backend would that then
// crashes. The push does not count as accepted.
func (l *Load) PublishOnce(gateway *Gateway, channel string) string {
	push, body := l.newPush(record.Push{Channel: channel, Tries: 1}, 0)
	l.orders.Go(func() { l.call(gateway, http.MethodPost, "/v1/pushes", body, http.StatusOK) })
	return push.ID
}

func (l *Load) queuePush(size int) {
	push, body := l.newPush(record.Push{Channel: l.plainChannel(), Via: record.AMQP}, size)
	l.deliver(func() bool { return l.enqueue("push", body) }, push)
}

func (l *Load) schedulePush(size int) {
	delay := l.Dice.Below("delay", maxDelay).Truncate(time.Millisecond)
	push, body := l.newPush(record.Push{Channel: l.anyChannel(), Via: record.ChannelTask, Delay: delay}, size)
	body["delay"] = delay.String()
	l.deliver(func() bool {
		_, ok := l.call(l.anyGateway(), http.MethodPost, "/v1/tasks", body, http.StatusAccepted)
		return ok
	}, push)
}

// PublishSoon is Publish of one small push, in the background.
func (l *Load) PublishSoon(channel string) { l.orders.Go(func() { l.Publish(nil, channel, 1, 0) }) }
