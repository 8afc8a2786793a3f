package stream

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/thump/thump/internal/channel/fanout/fanouttest"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

func (r *rig) follow(conn *fanouttest.Conn, request Request) *Subscription {
	r.t.Helper()
	sub, err := r.Subscribe(r.t.Context(), conn.Client, request, func(string) {})
	if err != nil {
		r.t.Fatal(err)
	}
	return sub
}

func TestIdleChannelsCostOnlyTheirRareRenewals(t *testing.T) {
	const idle = 20_000
	withRig(t, 100, func(r *rig) {
		c, conn := r.subscribe(""), r.hub.Connect()
		for i := range idle {
			defer r.follow(conn, Request{Target: model.User(fmt.Sprint(i)), Pin: true}).Close()
		}
		time.Sleep(awhile)
		r.history.headsRead.Store(0)
		for i := range 60 {
			r.pass(r.publish(fmt.Sprint(i))...)
			time.Sleep(time.Second)
		}
		r.publish("lost")
		time.Sleep(run.Timers.HeadCheck + 2*gapWait)
		if seen, read := c.log(), r.history.headsRead.Load(); seen[len(seen)-1] != "lost" || read != 0 {
			t.Errorf("the last push is %s, and %d heads were read", seen[len(seen)-1], read)
		}

		time.Sleep(renewAge)
		r.history.headsRead.Store(0)
		time.Sleep(time.Hour)
		if read := r.history.headsRead.Load(); read == 0 || read > idle/3 {
			t.Errorf("%d heads were renewed in an hour", read)
		}
	})
}

func TestOnlyAClientWithAGrantHasAHeadStored(t *testing.T) {
	for _, pin := range []bool{false, true} {
		withRig(t, 100, func(r *rig) {
			origin := r.subscribe("").leave()
			position, _ := news.Position(origin)
			time.Sleep(2 * pinAge)
			for _, target := range []model.Target{"resumed", "stayed"} {
				sub := r.follow(r.hub.Connect(), Request{Target: target, Since: target.Cursor(position), Pin: pin})
				if target == "stayed" {
					time.Sleep(2 * renewAge)
				}
				sub.Close()
				horizon := func() int64 {
					heads, _ := r.history.Heads(t.Context(), []model.Target{target}, store.Look)
					return heads[0].Horizon
				}
				before := horizon()
				time.Sleep(time.Second)
				if stored := horizon() == before; stored != pin {
					t.Errorf("with Pin %v, the head of %s is stored: %v", pin, target, stored)
				}
			}
		})
	}
}

func TestReplaysReadNothingUntilTheClientHasRoomAndEndWithTheirSubscriptions(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		since := news.Cursor(r.publish("a", "b")[0].Entry.Position)
		conn, before := r.hub.Connect(), runtime.NumGoroutine()
		conn.Pause = 2 * time.Minute
		for range 1000 {
			r.follow(conn, Request{Target: news, Since: since}).Close()
		}
		defer r.follow(conn, Request{Target: news, Since: since}).Close()
		time.Sleep(time.Minute)
		if more, reads := runtime.NumGoroutine()-before, run.CounterValue(r.Metrics.HistoryReads); more > 10 || reads != 0 {
			t.Errorf("%d goroutines more, and %v reads", more, reads)
		}
		time.Sleep(2 * time.Minute)
		if frames := conn.Frames(); len(frames) != 1 {
			t.Errorf("sent %q", frames)
		}
	})
}
