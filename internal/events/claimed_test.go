package events

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/local"
	"github.com/thump/thump/mq"
)

func TestAClaimedEventLeavesOnceAlsoIfItsNodeForgetsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker, records := mq.InProcess(), local.NewMemoryRecords()
		o := New(Config{Records: records, Broker: broker, Exchange: true, Metrics: run.NewMetrics(), Monitor: runtest.Monitor(t), Log: slog.New(slog.DiscardHandler)})
		defer o.Close()
		defer broker.Close()
		causes := store.NewTable(records, store.Schema[int]{Name: "cause", Indexes: func(string, *int) []store.IndexEntry { return nil }})
		add := func() (claim *Claim) {
			err := causes.Edit(t.Context(), "a", func(tx *store.Tx[int]) {
				var ops []store.Op
				ops, claim = o.AddClaimed(TaskDone, tx.Now, []byte("{}"))
				tx.Put(1)
				tx.Also(ops)
			})
			if err != nil {
				t.Fatal(err)
			}
			return claim
		}
		o.Send(add())
		add()
		for i, wait := range []time.Duration{time.Second, time.Minute} {
			time.Sleep(wait)
			left, _ := o.table.Count(t.Context(), exchangeLane.index())
			if sent := run.CounterValue(o.Metrics.Events.WithLabelValues("exchange", "sent")); int(sent) != i+1 || left != 1-i {
				t.Errorf("after %v, %v were sent and %d are left", wait, sent, left)
			}
		}
	})
}
