package job_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/job"
	"github.com/thump/thump/internal/store/local"
)

// countedRecords counts the records and index members that are read.
type countedRecords struct {
	store.Records
	reads atomic.Int64
}

func (c *countedRecords) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	c.reads.Add(int64(len(keys)))
	return c.Records.Load(ctx, keys)
}

func (c *countedRecords) Ranges(ctx context.Context, spans []store.Span) ([][]string, error) {
	members, err := c.Records.Ranges(ctx, spans)
	for _, some := range members {
		c.reads.Add(int64(len(some)))
	}
	return members, err
}

// startJobs runs so many jobs that are due in a minute. Each has its number as its state, and one step.
func startJobs(t *testing.T, records store.Records, count, workers int, step func(ctx context.Context, number int)) {
	runner := job.New(job.Config[int]{
		Name: "test", Records: records, Workers: workers, Loop: runtest.Monitor(t).Loop("test"),
		Indexes: func(string, *int) []store.IndexEntry { return nil },
		Step: func(ctx context.Context, _ string, number int, _ time.Time) (job.Outcome[int], error) {
			step(ctx, number)
			return job.Outcome[int]{}, nil
		},
	})
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	if err := runner.Update(t.Context(), ids, func(i int, tx *store.Tx[job.Job[int]]) {
		tx.Put(job.Job[int]{State: i, RunAt: tx.Now.Add(time.Minute)})
	}); err != nil {
		t.Fatal(err)
	}
	running := run.NewGroup()
	running.Go(runner.Run)
	t.Cleanup(running.Stop)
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
