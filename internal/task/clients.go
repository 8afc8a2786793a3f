package task

import (
	"context"
	"slices"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/work"
)

// arrivalPage is small, so that a slow client is not sent what was cancelled long before.
const arrivalPage = 32

// Answer records a client's ack or nack. It calls reply with the result before it tells the user's other connections.
func (t *Tasks) Answer(ctx context.Context, a Answer, reply func(error)) {
	c, err := t.changeOne(ctx, a.ID, func(r *record, clock store.Clock) (*record, error) { return t.answer(r, a, clock.Now) })
	if reply(err); err == nil {
		t.followUp(ctx, c)
	}
}

// Arrive gives send the frames of a user's pending tasks, highest priority first, and wakes those
// that are held. It waits out an outage of the store, and ends early when ctx does or send fails.
func (t *Tasks) Arrive(ctx context.Context, user string, send func(frame []byte) error) {
	for after := ""; ; {
		var members []string
		var changes []change
		err := work.Persist(ctx, func() (err error) {
			if members, err = t.table.Range(ctx, inboxIndex(user), after, arrivalPage); err == nil {
				changes, err = t.change(ctx, store.IDs(members), func(_ int, r *record, clock store.Clock) (*record, error) {
					if !r.awaits(user) {
						return nil, nil
					}
					return t.arrive(r, clock.Now), nil
				})
			}
			return err
		})
		if err != nil {
			return
		}
		t.followUp(ctx, changes...)
		for _, c := range slices.DeleteFunc(changes, func(c change) bool { return !c.after.awaits(user) || !c.after.Ack }) {
			if send(c.after.Frame()) != nil {
				return
			}
		}
		if len(members) < arrivalPage {
			return
		}
		after = members[len(members)-1]
	}
}

func (r *record) awaits(user string) bool {
	return r.visible() && r.State == push.Pending && r.user() == user
}
