package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/thump/thump/client"
)

// waitingDelay is longer than a run, and then has the tasks clear themselves away.
const waitingDelay = 2 * time.Hour

// Idle measures a server that holds connections and tasks, and has nothing to do.
type Idle struct {
	Users  int           `default:"5000" help:"Connected users."`
	Tasks  int           `placeholder:"N" help:"Tasks that wait. After two hours each becomes a push to a channel that nobody hears."`
	Settle time.Duration `default:"2s" help:"How long to wait before measuring."`
	For    time.Duration `default:"10s" help:"How long to measure."`

	// RedisCommands, if set, returns how many commands the cluster's Redis has run.
	RedisCommands func(context.Context) (int, error) `kong:"-"`
}

// Check implements [Work].
func (w Idle) Check() error {
	return cmp.Or(
		within("--users", w.Users, 0, maxConnections), within("--tasks", w.Tasks, 0, maxTasks),
		within("--settle", w.Settle, 0, time.Hour), within("--for", w.For, time.Millisecond, time.Hour),
	)
}

func (w Idle) do(ctx context.Context, r *run) error {
	if err := r.connectUsers(ctx, w.Users, func(int, *socket, []byte) error { return nil }); err != nil {
		return err
	}
	if w.Tasks > 0 {
		data := newPayloads(taskSize)
		took, err := r.addTasks(ctx, 0, w.Tasks, bulkBatch, func(n int) client.NewTask {
			return client.NewTask{Channel: r.name, Data: json.RawMessage(data.append(nil, n)), Delay: waitingDelay}
		}, nil)
		if err != nil {
			return err
		}
		r.noteRate("tasks accepted", w.Tasks, took)
	}
	r.begin("idling", 0)
	if err := sleep(ctx, w.Settle); err != nil {
		return err
	}

	var commands [2]int
	count := func(i int) (err error) {
		if w.RedisCommands != nil {
			commands[i], err = w.RedisCommands(ctx)
		}
		return err
	}
	s, err := r.measure(func() error { return cmp.Or(count(0), sleep(ctx, w.For), count(1)) })
	if err != nil {
		return err
	}
	if w.RedisCommands != nil {
		r.noteRate("Redis commands", commands[1]-commands[0], s.took())
	}
	r.noteCPU("CPU a second", s, s.took().Seconds()*float64(len(r.PIDs)))
	r.noteMemory("memory a node", s.to.resident, len(r.PIDs))
	return nil
}
