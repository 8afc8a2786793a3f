package due

import (
	"context"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

// A Job is the state of some work that is done a step at a time, and when its next step is due.
type Job[T any] struct {
	State T         `json:"state"`
	RunAt time.Time `json:"run_at"`
}

// JobConfig describes a table of jobs. Its fields are as in [Config] and [store.Schema].
type JobConfig[T any] struct {
	Name    string
	Records store.Records
	Indexes func(id string, state *T) []store.IndexEntry
	// Step does a little of one job. now is the store's time.
	Step    func(ctx context.Context, id string, state T, now time.Time) (Outcome[Job[T]], error)
	Workers int
	Loop    *run.Loop
}

// NewJobRunner returns a runner with a table of its own, whose steps each take one job.
func NewJobRunner[T any](config JobConfig[T]) *Runner[Job[T]] {
	index := config.Name + "-due"
	schema := store.Schema[Job[T]]{Name: config.Name, Indexes: func(id string, j *Job[T]) []store.IndexEntry {
		return append(config.Indexes(id, &j.State), store.Timed(index, j.RunAt, id))
	}}
	return NewRunner(Config[Job[T]]{
		Table: store.NewTable(config.Records, schema), Index: index, DueAt: func(j *Job[T]) *time.Time { return &j.RunAt },
		Workers: config.Workers, PerStep: 1, Loop: config.Loop,
		Step: func(ctx context.Context, claims []Claim[Job[T]]) ([]Outcome[Job[T]], error) {
			outcome, err := config.Step(ctx, claims[0].ID, claims[0].Value.State, claims[0].Now)
			return []Outcome[Job[T]]{outcome}, err
		},
	})
}
