package task

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/task/queue"
)

// A world is one task and its group, a queue that duplicates, reorders and loses, and workers that crash.
type world struct {
	*rapid.T
	now    time.Time
	stored *record
	queue  []queued
	online bool
	sent   map[int][]int // the attempts of each revision

	stamp            model.Stamp // the latest
	cancelledThrough model.Stamp // by the group's cancel
}

type queued struct {
	delivery
	readyAt time.Time
	left    int // retries before the queue would give up on it
}

func (w *world) clock() store.Clock { return store.Clock{Now: w.now, Epoch: 1} }

func (w *world) nextStamp() model.Stamp {
	w.stamp = max(w.stamp+1, model.Stamp(w.now.UnixNano()))
	return w.stamp
}

func (w *world) enqueue() { w.enqueueFor(w.stored.NextAt) }

func (w *world) enqueueFor(at time.Time) {
	item := w.stored.item(at, w.clock())
	m, err := decodeMessage(item.Body)
	if err != nil {
		w.Fatal(err)
	}
	delay := min(item.Delay, cmp.Or(item.CheckAfter, queue.MaxWait))
	w.queue = append(w.queue, queued{delivery{message: m}, w.now.Add(delay), item.MaxRetries})
}

// store takes the result of any transition, and checks what must hold across all of them.
func (w *world) store(next *record, _ error) {
	if next == nil {
		return
	}
	c := change{before: w.stored, after: next}
	if before := c.before; before != nil && before.Revision == next.Revision {
		lateAck := next.State == model.Done && !before.expired()
		cancelledAgain := before.State == model.Cancelled && next.State == model.Cancelled && next.FinishedAt.Equal(before.FinishedAt)
		expiredSince := next.ExpiredWhileDead && !before.ExpiredWhileDead && next.Reason == before.Reason
		reopened := before.State.Final() && !cancelledAgain && !expiredSince && (before.State != model.Dead || next.State != model.Cancelled && !lateAck)
		if reopened || next.Attempts < before.Attempts {
			w.Fatalf("%+v became %+v", before, next)
		}
	}
	if next.Attempts > next.MaxRetries+1 || next.Inbox && next.Attempts > 0 {
		w.Fatalf("too many attempts: %+v", next)
	}
	if next.State == model.Dead && (next.Inbox && next.Reason != model.Expired || next.Reason == model.Expired && w.now.Before(next.DueAt.Add(next.Expires))) {
		w.Fatalf("at %v it died too soon: %+v", w.now, next)
	}
	w.stored = next
	if c.needsMessage() {
		w.enqueue()
	}
}

// deliver gives a worker one message, which may be early: the queue's clock is not the store's.
// With repacked, another task in the same message keeps it from being rejected.
func (w *world) deliver(i int, crash, outranked, repacked bool) {
	q := w.queue[i]
	q.userOnline, q.outranked, q.groupCancelled = w.online, outranked, q.Task.Stamp <= w.cancelledThrough
	next, then := rules.step(w.stored, q.delivery, w.clock())
	w.store(next, nil)
	if crash {
		w.queue[i].redelivered = true
		return
	}
	w.queue = slices.Delete(w.queue, i, i+1)
	switch then {
	case wait:
		w.enqueue()
	case giveWay:
		w.enqueueFor(giveWayUntil(w.stored, w.now))
	case announce:
		w.send(q)
	case publish:
		w.send(q)
		w.store(rules.finish(*w.stored, model.Done, w.now), nil)
	case attempt:
		w.send(q)
		if repacked || !rejects([]*record{w.stored}, []action{then}) {
			w.enqueue()
			return
		}
		if q.left == 0 {
			w.Fatalf("the queue would give up on %+v", w.stored)
		}
		w.queue = append(w.queue, queued{delivery{message: q.message, retries: q.retries + 1}, w.now.Add(rules.RetryInterval), q.left - 1})
	}
}

func (w *world) send(q queued) {
	r := w.stored
	if r.State != model.Pending || w.now.Before(r.DueAt) || q.Task.Revision != r.Revision || r.overdue(w.now) {
		w.Fatalf("at %v, revision %d was sent for %+v", w.now, q.Task.Revision, r)
	}
	if r.Stamp <= w.cancelledThrough && !r.publishing() {
		w.Fatalf("%+v was sent after its group was cancelled", r)
	}
	if slices.Contains(w.sent[r.Revision], r.Attempts) && !q.redelivered && !r.publishing() {
		w.Fatalf("attempt %d was sent twice", r.Attempts)
	}
	w.sent[r.Revision] = append(w.sent[r.Revision], r.Attempts)
}

func (w *world) post(replace bool) {
	choose := func(label string, fields ...string) string { return rapid.SampledFrom(fields).Draw(w.T, label) }
	fields := fmt.Sprintf(`,"group":"g","replace":%t`, replace) +
		choose("delay", ``, `,"delay":1`, `,"delay":100`, `,"delay":"3d"`) + choose("expires", ``, ``, `,"expires":45`, `,"expires":"2h"`)
	kind := choose("kind", ``, ``, `,"ack":false`, `,"retry":[1,"5m"]`, `,"inbox":true`)
	fields += kind
	if kind != `,"inbox":true` {
		fields += choose("hold", ``, ``, `,"hold":5`, `,"hold":5000`) + fmt.Sprintf(`,"max_retries":%d`, rapid.IntRange(0, 3).Draw(w.T, "retries"))
	}
	p := spec(w, fields)
	p.Stamp, p.ReadAt = w.nextStamp(), w.now
	p.groupCancelled = p.Stamp <= w.cancelledThrough
	w.store(rules.add(w.stored, p, w.now))
}

func (w *world) act() {
	pick := func() int { return rapid.IntRange(0, len(w.queue)-1).Draw(w.T, "message") }
	switch roll := rapid.IntRange(0, 21).Draw(w.T, "action"); {
	case roll < 8 && len(w.queue) > 0:
		w.deliver(pick(), roll == 7, roll == 6, roll == 5)
	case roll < 10 && len(w.queue) > 0:
		w.queue = append(w.queue, w.queue[pick()])
	case roll == 10 && len(w.queue) > 0:
		i := pick()
		w.queue = slices.Delete(w.queue, i, i+1)
	case roll == 11 && w.stored.queued():
		w.enqueue() // a reconciler that mistook backlog for loss
	case roll == 12:
		w.online = !w.online
		if w.online && w.stored.pendingFor("u") {
			w.store(rules.userConnected(w.stored, w.now), nil)
		}
	case roll == 13:
		a := Answer{User: "u", TaskRef: model.TaskRef{ID: "t", Revision: rapid.IntRange(0, 3).Draw(w.T, "revision")}, Nack: rapid.Bool().Draw(w.T, "nack")}
		w.store(rules.answer(w.stored, a, w.now))
	case roll == 14:
		w.post(rapid.Bool().Draw(w.T, "replace"))
	case roll == 15:
		w.store(rules.retry(w.stored, "t", nil, w.nextStamp(), w.now))
	case roll == 16:
		w.store(rules.cancelThrough(w.stored, "t", w.nextStamp(), w.now))
	case roll == 17:
		closed := rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(w.T, "close")
		w.cancelledThrough = max(w.cancelledThrough, w.nextStamp()+model.Stamp(closed))
	case roll == 18:
		w.store(rules.expire(w.stored, w.now), nil)
	default:
		w.now = w.now.Add(rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Minute, time.Hour}).Draw(w.T, "pause"))
	}
}

// settle lets the queue and the reconciler work with no more faults, and then an inbox task expire.
func (w *world) settle() {
	for steps, requeued := 0, false; len(w.queue) > 0 || w.stored.queued(); steps++ {
		if len(w.queue) == 0 {
			if requeued {
				w.Fatalf("%+v lost its message with no fault", w.stored)
			}
			requeued, w.now = true, latest(w.now, w.stored.NextAt.Add(run.Timers.TaskOverdue))
			w.enqueue()
		}
		if steps > 1000 {
			w.Fatalf("%+v does not end", w.stored)
		}
		slices.SortStableFunc(w.queue, func(a, b queued) int { return a.readyAt.Compare(b.readyAt) })
		w.now = latest(w.now, w.queue[0].readyAt)
		w.deliver(0, false, false, false)
	}
	w.now = latest(w.now, w.stored.DueAt.Add(w.stored.Expires))
	w.store(rules.expire(w.stored, w.now), nil)
}

func TestEveryTaskEndsOnceWithinItsAttempts(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{T: t, now: noon, sent: map[int][]int{}}
		w.post(false)
		for range rapid.IntRange(0, 60).Draw(t, "actions") {
			w.act()
		}
		w.settle()
		if w.stored.unfinished() {
			t.Fatalf("it has not ended: %+v", w.stored)
		}
		if r := w.stored; r.State == model.Dead && r.Reason != model.Expired && r.Hold == 0 && r.Attempts != r.MaxRetries+1 {
			t.Fatalf("dead before its last attempt: %+v", r)
		}
	})
}
