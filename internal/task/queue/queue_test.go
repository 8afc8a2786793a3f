package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/mq"
)

// A handled is one message that came to the handler.
type handled struct {
	first string
	items int
	after time.Duration
}

// withQueue gives test a queue whose handler takes so long, and returns what was handled by the end.
func withQueue(t *testing.T, takes time.Duration, test func(put func(...Item))) (all []handled) {
	synctest.Test(t, func(t *testing.T) {
		broker, start := mq.InProcess(), time.Now()
		defer broker.Close()
		var mu sync.Mutex
		q := Open(Config{
			Broker: broker, Turns: run.NewMetrics().Turns, Loop: runtest.Monitor(t).Loop("test"),
			Handle: func(_ context.Context, d Delivery) error {
				mu.Lock()
				all = append(all, handled{string(d.Bodies[0]), len(d.Bodies), time.Since(start)})
				mu.Unlock()
				time.Sleep(takes)
				return nil
			},
		})
		test(func(items ...Item) {
			if err := q.Put(t.Context(), items...); err != nil {
				t.Fatal(err)
			}
		})
		time.Sleep(2 * MaxWait)
	})
	return all
}

func TestItemsForOneMomentShareMessagesUnlessTheirGroupsDiffer(t *testing.T) {
	all := withQueue(t, 0, func(put func(...Item)) {
		moment := time.Now().Add(time.Hour)
		put(slices.Repeat([]Item{{Body: []byte("a"), Delay: time.Hour, DueAt: moment}}, 2*maxItems)...)
		put(Item{Body: []byte("b"), Delay: time.Hour, DueAt: moment, Group: "other"})
	})
	slices.SortFunc(all, func(a, b handled) int { return a.items - b.items })
	if want := []handled{{"b", 1, time.Hour}, {"a", maxItems, time.Hour}, {"a", maxItems, time.Hour}}; !slices.Equal(all, want) {
		t.Errorf("got %v, want %v", all, want)
	}
}

func TestALongWaitIsLookedAtWithinADay(t *testing.T) {
	all := withQueue(t, 0, func(put func(...Item)) { put(Item{Body: []byte("a"), Delay: 30 * MaxWait}) })
	if len(all) != 1 || all[0].after > 24*time.Hour || all[0].after < 20*time.Hour {
		t.Errorf("got %v", all)
	}
}

func TestAMillionTasksAMonthAwayTakeUnderTwentyTurnsASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tasks, month = 100, 30 * 24 * time.Hour
		broker, turns := mq.InProcess(), run.NewMetrics().Turns
		defer broker.Close()
		var q *Queue
		var arrived atomic.Int64
		// An item's body is its due time. As a worker does, this puts it back until then.
		wait := func(ctx context.Context, body []byte) error {
			due, _ := time.Parse(time.RFC3339Nano, string(body))
			if time.Now().Before(due) {
				return q.Put(ctx, Item{Body: body, DueAt: due, Delay: time.Until(due)})
			}
			arrived.Add(1)
			return nil
		}
		q = Open(Config{
			Broker: broker, Turns: turns, Loop: runtest.Monitor(t).Loop("test"),
			Handle: func(ctx context.Context, d Delivery) error { return wait(ctx, d.Bodies[0]) },
		})
		for i := range tasks { // over a day, since the last hops depend on the exact wait
			due := time.Now().Add(month + time.Duration(i)*863*time.Second)
			if err := wait(t.Context(), due.AppendFormat(nil, time.RFC3339Nano)); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(month + 24*time.Hour)
		rate := run.CounterValue(turns) / month.Seconds() * 1e6 / tasks
		t.Logf("%.1f turns a second for a million", rate)
		if arrived.Load() != tasks || rate >= 20 {
			t.Errorf("%d of %d arrived", arrived.Load(), tasks)
		}
	})
}

func TestABacklogHoldsUpNoOtherGroupAndNoHigherPriority(t *testing.T) {
	const takes = 10 * time.Millisecond
	for name, c := range map[string]struct{ backlog, other Item }{
		"group":    {Item{Group: "g"}, Item{}},
		"priority": {Item{}, Item{Priority: 5}},
	} {
		c.backlog.Body, c.other.Body = []byte("backlog"), []byte("other")
		all := withQueue(t, takes, func(put func(...Item)) {
			put(slices.Repeat([]Item{c.backlog}, 30_000)...)
			put(c.other)
		})
		other := all[slices.IndexFunc(all, func(h handled) bool { return h.first == "other" })]
		if last := all[len(all)-1]; other.after > 4*takes || last.after < 100*takes {
			t.Errorf("%s: the other came after %v, and the last after %v", name, other.after, last.after)
		}
	}
}

func TestABundleThatIsCutShortIsRefused(t *testing.T) {
	b := bundleOf(Item{Body: []byte("one\ntwo")}, time.Now())
	b.bodies = append(b.bodies, []byte("three"))
	text := b.encode()
	if whole, err := decode(mq.Delivery{Body: text}); err != nil || fmt.Sprintf("%s", whole.bodies) != "[one\ntwo three]" {
		t.Errorf("got %s, %v", whole.bodies, err)
	}
	if _, err := decode(mq.Delivery{Body: text[:len(text)-1]}); !errors.Is(err, errCutShort) {
		t.Errorf("got %v", err)
	}
}

func TestAMessageThatIsNoBundleIsOneItem(t *testing.T) {
	const body = `{"format":1,"task":{}}` + "\n"
	if b, err := decode(mq.Delivery{Body: []byte(body)}); err != nil || len(b.bodies) != 1 || string(b.bodies[0]) != body {
		t.Errorf("got %q, %v", b.bodies, err)
	}
}
