package task

import (
	"time"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/mq"
)

// firstHold is the shortest wait of a held task. It is short because a user who connects just as
// the task is being held does not wake it. Like the others, it is one hop of the delay queues.
const firstHold = 1280 * time.Millisecond

// An action is what a worker does with a message once the record is stored.
type action int

const (
	drop    action = iota // the message has no more use
	wait                  // enqueue the record again, for its NextAt
	attempt               // send the task frame and reject the message, which comes round again
	release               // publish the task as an ordinary push, and then finish it
)

// A turn is one delivery of a message to a worker.
type turn struct {
	message
	retries int  // how often the message has been rejected
	again   bool // this turn may have been begun before, and not finished
	online  bool // the task's user is connected somewhere
}

// step decides a turn. Copies of a message are common, so an attempt belongs to whichever copy
// first raises the record's count to its number; the others are dropped.
func (rules Rules) step(stored *record, t turn, clock store.Clock) (*record, action) {
	r, changed := stored, (*record)(nil)
	if t.restores(stored, clock) {
		r, changed = t.Task, t.Task
	}
	if r == nil || r.Generation != t.Task.Generation || r.State.Final() {
		return nil, drop
	}
	now, number := clock.Now, t.Task.Attempts+t.retries+1
	switch {
	case !r.Ack && r.Attempts > 0:
		return changed, release // its push has one key, so publishing it again is harmless
	case number == r.Attempts && t.again:
		return changed, attempt
	case number <= r.Attempts, r.Held && t.Task.NextAt.Before(r.NextAt):
		return changed, drop
	case now.Before(r.DueAt):
		return changed, wait
	}

	next := *r
	next.State, next.Attempts = push.Pending, number-1
	if number > r.MaxRetries+1 {
		return rules.finish(next, push.Dead, now), drop
	}
	if r.Hold > 0 && !t.online {
		if left := r.DueAt.Add(r.Hold).Sub(now); left > 0 {
			next.Held, next.NextAt = true, now.Add(min(holdWait(r, now), left))
			return &next, wait
		}
		// A task whose user stayed to the end of the hold has its attempts like any other.
		if r.Held || next.Attempts == 0 {
			dead := rules.finish(next, push.Dead, now)
			dead.Reason = "offline"
			return dead, drop
		}
	}

	next.Attempts, next.NextAt, next.Held, next.Reached = number, now.Add(rules.RetryInterval), false, r.Reached || t.online
	if !r.Ack {
		next.NextAt = now
		return &next, release
	}
	return &next, attempt
}

// restores reports whether the store must have lost what the message knows.
func (t turn) restores(stored *record, clock store.Clock) bool {
	if stored == nil {
		return t.Epoch != clock.Epoch || clock.Now.Sub(t.SentAt) < restoreAge
	}
	return t.Task.IssuedAt.After(stored.IssuedAt)
}

// holdWait doubles, since an arrival wakes the task and the waits are only a safety net.
func holdWait(r *record, now time.Time) time.Duration {
	wait := firstHold
	for r.Held && wait < mq.MaxHop && 2*wait <= now.Sub(r.DueAt) {
		wait *= 2
	}
	return wait
}
