package due

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
		config := JobConfig[int]{
			Name: "count", Records: local.NewMemoryRecords(), Workers: 2, Loop: runtest.Monitor(t).Loop("test"),
			Indexes: func(string, *int) []store.IndexEntry { return nil },
			Step: func(_ context.Context, _ string, n int, now time.Time) (outcome Outcome[Job[int]], err error) {
				time.Sleep(2 * PollInterval)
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
		a, b, nodes := NewJobRunner(config), NewJobRunner(config), run.NewGroup()
		nodes.Go(a.Run)
		nodes.Go(b.Run)
		if err := a.Table.Edit(t.Context(), "j", func(tx *store.Tx[Job[int]]) { tx.Put(Job[int]{State: 1, RunAt: tx.Now}) }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		nodes.Stop()
		if left, _, _ := b.Table.Get(t.Context(), "j"); !slices.Equal(steps, []int{1, 2, 2, 3}) || left[0] != nil {
			t.Errorf("the steps were %v, and %+v is left", steps, left[0])
		}
	})
}

// countedRecords counts the calls that read, and the records and index members that they read.
type countedRecords struct {
	store.Records
	reads, calls atomic.Int64
}

func (c *countedRecords) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	c.calls.Add(1)
	c.reads.Add(int64(len(keys)))
	return c.Records.Load(ctx, keys)
}

func (c *countedRecords) Ranges(ctx context.Context, spans []store.Span) ([][]string, error) {
	c.calls.Add(1)
	members, err := c.Records.Ranges(ctx, spans)
	for _, some := range members {
		c.reads.Add(int64(len(some)))
	}
	return members, err
}

// startJobs runs so many jobs that are due in a minute. Each has its number as its state, and one step.
func startJobs(t *testing.T, records store.Records, count, workers int, step func(ctx context.Context, number int)) *Runner[Job[int]] {
	runner := NewJobRunner(JobConfig[int]{
		Name: "test", Records: records, Workers: workers, Loop: runtest.Monitor(t).Loop("test"),
		Indexes: func(string, *int) []store.IndexEntry { return nil },
		Step: func(ctx context.Context, _ string, number int, _ time.Time) (Outcome[Job[int]], error) {
			step(ctx, number)
			return Outcome[Job[int]]{}, nil
		},
	})
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	if err := runner.Table.Update(t.Context(), ids, func(i int, tx *store.Tx[Job[int]]) {
		tx.Put(Job[int]{State: i, RunAt: tx.Now.Add(time.Minute)})
	}); err != nil {
		t.Fatal(err)
	}
	running := run.NewGroup()
	running.Go(runner.Run)
	t.Cleanup(running.Stop)
	return runner
}

func TestASlowStepHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var done atomic.Int64
		startJobs(t, local.NewMemoryRecords(), 20, 2, func(ctx context.Context, number int) {
			if number == 0 {
				<-ctx.Done()
			}
			done.Add(1)
		})
		time.Sleep(time.Minute + 10*time.Millisecond)
		if done.Load() != 19 {
			t.Errorf("%d steps are done, want 19", done.Load())
		}
	})
}

func TestWaitingJobsAreNotReadAndDueOnesAFewTimesEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 10_000
		records := &countedRecords{Records: local.NewMemoryRecords()}
		var done atomic.Int64
		startJobs(t, records, count, 256, func(context.Context, int) { done.Add(1) })
		synctest.Wait()
		records.reads.Store(0)
		time.Sleep(time.Minute)
		if reads := records.reads.Swap(0); reads > 60 {
			t.Errorf("%d reads in an idle minute, want one a second", reads)
		}
		time.Sleep(10 * time.Millisecond)
		if reads := records.reads.Load(); done.Load() != count || reads > 4*count {
			t.Errorf("%d steps took %d reads, want %d and at most four reads each", done.Load(), reads, count)
		}
	})
}

func TestAJobThatIsReplacedDuringAStepKeepsItsNewState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := local.NewMemoryRecords()
		var steps []int
		runner := startJobs(t, records, 1, 1, func(_ context.Context, number int) {
			steps = append(steps, number)
			time.Sleep(2 * time.Second)
		})
		time.Sleep(time.Minute + time.Second)
		if err := runner.Table.Edit(t.Context(), "0", func(tx *store.Tx[Job[int]]) { tx.Put(Job[int]{State: 7, RunAt: tx.Now.Add(time.Minute)}) }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Minute)
		synctest.Wait()
		if !slices.Equal(steps, []int{0, 7}) {
			t.Errorf("the steps were %v", steps)
		}
	})
}

func TestLargeRecordsAreTakenAFewMegabytesAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count, size = 20, store.BatchBytes / 4
		table := store.NewTable(local.NewMemoryRecords(), store.Schema[Job[string]]{Name: "large", Indexes: func(id string, j *Job[string]) []store.IndexEntry {
			return []store.IndexEntry{store.Timed("due", j.RunAt, id)}
		}})
		for i := range count {
			if err := table.Edit(t.Context(), fmt.Sprint(i), func(tx *store.Tx[Job[string]]) { tx.Put(Job[string]{State: strings.Repeat("x", size), RunAt: tx.Now}) }); err != nil {
				t.Fatal(err)
			}
		}
		var taken []int
		running := run.NewGroup()
		running.Go(NewRunner(Config[Job[string]]{
			Table: table, Index: "due", DueAt: func(j *Job[string]) *time.Time { return &j.RunAt }, Workers: 1, PerStep: count, Loop: runtest.Monitor(t).Loop("test"),
			Step: func(_ context.Context, claims []Claim[Job[string]]) ([]Outcome[Job[string]], error) {
				taken = append(taken, len(claims))
				return make([]Outcome[Job[string]], len(claims)), nil
			},
		}).Run)
		time.Sleep(time.Second)
		running.Stop()
		if !slices.Equal(taken, []int{4, 4, 4, 4, 4}) {
			t.Errorf("the steps took %v records", taken)
		}
	})
}
