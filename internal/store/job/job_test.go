package job

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/local"
)

func TestNodesShareAJobAndRepeatOnlyTheStepThatFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var steps []int
		config := Config[int]{
			Name: "count", Records: local.NewMemoryRecords(), Workers: 2, Loop: runtest.Monitor(t).Loop("test"),
			Indexes: func(string, *int) []store.IndexEntry { return nil },
			Step: func(_ context.Context, _ string, n int, now time.Time) (outcome Outcome[int], err error) {
				time.Sleep(2 * pollInterval)
				mu.Lock()
				defer mu.Unlock()
				steps = append(steps, n)
				if len(steps) == 2 {
					return outcome, errors.New("the node died")
				}
				if n < 3 {
					outcome.Next = &Job[int]{State: n + 1, RunAt: now}
				}
				return outcome, nil
			},
		}
		a, b, nodes := New(config), New(config), run.NewGroup()
		nodes.Go(a.Run)
		nodes.Go(b.Run)
		if err := a.Edit(t.Context(), "j", func(tx *store.Tx[Job[int]]) { tx.Put(Job[int]{State: 1, RunAt: tx.Now}) }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		nodes.Stop()
		if left, _, _ := b.Get(t.Context(), "j"); !slices.Equal(steps, []int{1, 2, 2, 3}) || left[0] != nil {
			t.Errorf("the steps were %v, and %+v is left", steps, left[0])
		}
	})
}
