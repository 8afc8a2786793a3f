package stream

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

// With two partitions, these targets are in the first and in the second.
const inFirst, inSecond = news, model.Target("stocks")

// hanging is a history that can stop answering.
type hanging struct {
	store.History
	hangs chan struct{} // has an element while it does
}

func (h hanging) wait(ctx context.Context) error {
	if len(h.hangs) == 0 {
		return nil
	}
	select {
	case <-ctx.Done():
	case <-time.After(3 * time.Second):
	}
	return context.DeadlineExceeded
}

func (h hanging) Append(ctx context.Context, pushes []model.Push) ([]store.Appended, error) {
	if err := h.wait(ctx); err != nil {
		return nil, err
	}
	return h.History.Append(ctx, pushes)
}

func (h hanging) Read(ctx context.Context, target model.Target, after uint64, limit store.Limit) (store.Page, error) {
	if err := h.wait(ctx); err != nil {
		return store.Page{}, err
	}
	return h.History.Read(ctx, target, after, limit)
}

func (h hanging) Heads(ctx context.Context, targets []model.Target, touch store.Touch) ([]store.Head, error) {
	if err := h.wait(ctx); err != nil {
		return nil, err
	}
	return h.History.Heads(ctx, targets, touch)
}

func (h hanging) Changes(ctx context.Context, after store.ChangePosition, limit int) (store.Changes, error) {
	if err := h.wait(ctx); err != nil {
		return store.Changes{}, err
	}
	return h.History.Changes(ctx, after, limit)
}

func withTwoPartitions(t *testing.T, test func(r *rig, second hanging)) {
	var second hanging
	withRig(t, 100, func(r *rig) { test(r, second) }, func(c *Config) {
		second = hanging{*emptyHistory(100), make(chan struct{}, 1)}
		c.Histories = append(c.Histories, second)
	})
}

func pushTo(target model.Target, id string) model.Push {
	return model.Push{Target: target, Message: model.Message{ID: id, Data: []byte("0")}}
}

func TestACallOverPartitionsHasItsReceiptsInOrder(t *testing.T) {
	withTwoPartitions(t, func(r *rig, _ hanging) {
		first, second := r.subscribe(""), r.subscribeWith(Request{Target: inSecond}, 0)
		list := pushTo("", "list")
		list.List = []model.Target{inSecond, inFirst, "other"}
		volatile := pushTo(inFirst, "v")
		volatile.Volatile = true
		var numbers []uint64
		for _, call := range [][]model.Push{{pushTo(inSecond, "a"), volatile, pushTo(inSecond, "b"), pushTo(inFirst, "c"), pushTo(inSecond, "a")}, {list}} {
			receipts, err := r.Publish(r.t.Context(), call...)
			if err != nil {
				r.t.Fatal(err)
			}
			for _, receipt := range receipts {
				numbers = append(numbers, receipt.Seq)
			}
		}
		if got := fmt.Sprint(numbers); got != "[1 0 2 1 1 0]" {
			r.t.Errorf("the receipts have the numbers %s", got)
		}
		r.pass(r.publish()...)
		first.wantAfter(0, "v c list")
		second.wantAfter(0, "a b list")
	})
}

func TestAPartitionThatHangsHoldsUpOnlyItsOwnTargets(t *testing.T) {
	withTwoPartitions(t, func(r *rig, second hanging) {
		ctx, waiting := r.t.Context(), r.subscribeWith(Request{Target: inSecond}, 0)
		second.hangs <- struct{}{}
		for i := range 2 * maxReads {
			go func() { _, _ = r.Read(ctx, inSecond, "", 1) }()
			go func() { _, _ = r.Publish(ctx, pushTo(inSecond, fmt.Sprint("failed", i))) }()
			go func() { _, _ = r.partitionOf(inSecond).renewing.Do(ctx, inSecond) }()
		}
		synctest.Wait()
		began, reader := time.Now(), r.subscribe("")
		r.pass(r.publish("1")...)
		if _, err := r.Read(ctx, inFirst, "", 1); err != nil || time.Since(began) > 0 {
			r.t.Fatalf("after %v: %v", time.Since(began), err)
		}
		r.publish("lost on the bus")
		reader.wantAfter(run.Timers.HeadCheck+time.Second, "1 lost")

		stored, err := r.PublishAccepted(ctx, pushTo(inSecond, "x"), pushTo(inFirst, "2"))
		if err == nil || stored[0] || !stored[1] {
			r.t.Errorf("stored %v, %v", stored, err)
		}
		<-second.hangs
		if _, err := r.Publish(ctx, pushTo(inSecond, "x")); err != nil {
			r.t.Fatal(err)
		}
		waiting.wantAfter(2*run.Timers.HeadCheck, "x")
	})
}

func TestAReplayThatFailsLetsTheClientsOtherChannelsGoFirst(t *testing.T) {
	withTwoPartitions(t, func(r *rig, second hanging) {
		cursors := map[model.Target]string{}
		for _, target := range []model.Target{inFirst, inSecond} {
			cursors[target] = r.subscribeWith(Request{Target: target}, 0).confirmed
			if _, err := r.Publish(r.t.Context(), pushTo(target, string(target))); err != nil {
				r.t.Fatal(err)
			}
		}
		r.pass(r.publish()...)
		second.hangs <- struct{}{}
		client := r.subscribeWith(Request{Target: inSecond, Since: cursors[inSecond]}, 0)
		other, err := r.Subscribe(r.t.Context(), client.Client, Request{Target: inFirst, Since: cursors[inFirst]}, func(string) {})
		if err != nil {
			r.t.Fatal(err)
		}
		defer other.Close()
		client.wantAfter(10*time.Second, string(inFirst))
		<-second.hangs
		client.wantAfter(10*time.Second, string(inFirst+" "+inSecond))
	})
}
