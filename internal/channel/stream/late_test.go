package stream

import (
	"context"
	"testing"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

// afterLoss is a history that says when it lost pushes, as Redis does.
type afterLoss struct {
	store.History
	at time.Time
}

func (h afterLoss) Read(ctx context.Context, target model.Target, after uint64, limit store.Limit) (store.Page, error) {
	page, err := h.History.Read(ctx, target, after, limit)
	page.Head.LostAt = h.at.UnixMilli()
	return page, err
}

func TestALateAnnouncementIsNoSecondResetInAChannelThatWasOpenedAfterTheLoss(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		c, late := r.subscribe(""), r.publish("a", "b")
		r.history.Store(new(store.History(afterLoss{*emptyHistory(100), time.Now()})))
		c.wantAfter(run.Timers.HeadCheck+time.Second, "reset")

		c = r.subscribe(c.leave()) // the node forgets a channel with its last subscriber
		r.pass(late...)
		c.wantAfter(lateWait, "")

		r.pass(late...) // by now it must be of another loss
		c.wantAfter(time.Second, "reset")
	})
}
