package due

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/local"
)

// timedTable returns a table whose index has the same name, with one record that is due after the wait.
func timedTable(t *testing.T, records store.Records, name string, wait time.Duration) *store.Table[time.Time] {
	table := store.NewTable(records, store.Schema[time.Time]{Name: name, Indexes: func(id string, at *time.Time) []store.IndexEntry {
		return []store.IndexEntry{store.Timed(name, *at, id)}
	}})
	if err := table.Edit(t.Context(), "a", func(tx *store.Tx[time.Time]) { tx.Put(tx.Now.Add(wait)) }); err != nil {
		t.Fatal(err)
	}
	return table
}

func startJanitor(t *testing.T) *Janitor {
	janitor := NewJanitor(runtest.Monitor(t))
	t.Cleanup(janitor.Close)
	return janitor
}

func TestARecordGoesOnTimeWhileOtherChoresHangOrFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const wait = 90500 * time.Millisecond
		records := local.NewMemoryRecords()
		table := timedTable(t, records, "expiring", wait)
		var hanging, failing atomic.Int64
		startJanitor(t).Add(
			Chore{Name: "hangs", Table: timedTable(t, records, "hangs", 0), Index: "hangs", Handle: func(ctx context.Context, _ []string) error {
				hanging.Add(1)
				<-ctx.Done()
				return ctx.Err()
			}},
			Chore{Name: "fails", Table: timedTable(t, records, "fails", 0), Index: "fails", Handle: func(context.Context, []string) error {
				failing.Add(1)
				return errors.New("no luck")
			}},
			Delete("expires", table, "expiring", func(at *time.Time) time.Time { return *at }),
		)
		var left []int
		for _, d := range []time.Duration{wait - time.Millisecond, minPause + 2*time.Millisecond} {
			time.Sleep(d)
			synctest.Wait()
			count, _ := table.Count(t.Context(), "expiring")
			left = append(left, count)
		}
		if !slices.Equal(left, []int{1, 0}) || hanging.Load() != 1 || failing.Load() < 90 {
			t.Errorf("%v were left; the hanging chore began %d times, and the failing one %d", left, hanging.Load(), failing.Load())
		}
	})
}

func TestIdleChoresShareTwoRoundTripsASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records, janitor := &countedRecords{Records: local.NewMemoryRecords()}, startJanitor(t)
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			janitor.Add(Chore{Name: name, Table: timedTable(t, records, name, time.Second), Index: name, Lag: time.Hour, Handle: func(context.Context, []string) error {
				t.Error("a record was handled before its lag had passed")
				return nil
			}})
		}
		records.calls.Store(0)
		time.Sleep(time.Minute)
		if calls := records.calls.Load(); calls != 120 {
			t.Errorf("%d round trips in a minute", calls)
		}
	})
}
