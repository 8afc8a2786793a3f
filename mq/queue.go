package mq

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

// MaxHop is the longest that a job stays in one delay queue, unless QueueConfig
// says otherwise. A longer delay takes several hops.
const MaxHop = minHop << 18

const (
	minHop      = 10 * time.Millisecond
	maxPriority = 9

	defaultRetryInterval = 30 * time.Second
	defaultWorkers       = 32
)

// ErrInvalid marks a handler's error as one that no retry would fix.
var ErrInvalid = errors.New("invalid message")

// QueueConfig says how a process works on a queue.
type QueueConfig struct {
	// RetryInterval is the wait after a failed attempt, 30 s by default. While
	// processes disagree on it, as in a rolling restart, a retry waits for either's.
	RetryInterval time.Duration
	// MaxHop is the time to live of the longest delay queue, and the constant of
	// that name by default. It is rounded down to 10 ms times a power of two.
	MaxHop time.Duration
	// Workers is the number of handlers at once and the prefetch, 32 by default.
	// Priority only orders what has not been prefetched, so keep it small.
	Workers int
	// Handle does a job. Nil ends the job. An error that wraps ErrInvalid, or a
	// panic, moves it to the invalid queue; any other error has it retried, and
	// after the last retry moved there too.
	//
	// ctx ends on Close or the loss of the connection. An error after that puts
	// the job back, and counts no retry.
	//
	// With no Handle the process only puts jobs.
	Handle func(ctx context.Context, d Delivery) error
}

// A Job is work for one handler.
type Job struct {
	Body []byte
	// Priority is 0 to 9, higher first among jobs that are due. More counts as 9.
	Priority uint8
	// Delay is how long the job waits before its first attempt. It is never
	// handled sooner, as far as the clocks of the processes agree.
	Delay time.Duration
	// MaxRetries is how many attempts may follow the first.
	MaxRetries int
}

// A Delivery is one attempt at a job. A message that another program put on the
// queue is a job with no delay and five retries.
type Delivery struct {
	Body     []byte
	Priority uint8
	// Retries is the number of attempts that have failed.
	Retries int
	// Redelivered says that this attempt may have been started before, by a process that went away.
	Redelivered bool
}

// A Queue gives each job to one handler, at least once.
type Queue struct {
	put Sender[Job]
}

// Queue opens the durable queue <namespace>.<name>, and the queues named
// _requeue_<ms> and _delay_<ms> after it, in which its jobs wait.
//
// With [Config.Replicate], new jobs go to a spare set of these, <name>_spare<n>,
// while a node of RabbitMQ that holds any of them is down. The jobs that are
// already there are not copied: they wait until that node is back.
func (b *Broker) Queue(name string, cfg QueueConfig) *Queue {
	if cfg.RetryInterval <= 0 {
		cfg.RetryInterval = defaultRetryInterval
	}
	if cfg.MaxHop <= 0 {
		cfg.MaxHop = MaxHop
	}
	cfg.MaxHop = longestHop(cfg.MaxHop)
	if cfg.Workers <= 0 {
		cfg.Workers = defaultWorkers
	}
	cfg.Workers = min(cfg.Workers, math.MaxUint16) // a prefetch has 16 bits
	if handle := cfg.Handle; handle != nil {
		cfg.Handle = func(ctx context.Context, d Delivery) error {
			return b.recoverPanic(name, func() error { return handle(ctx, d) })
		}
	}
	return &Queue{b.driver.Queue(name, cfg)}
}

// Put adds jobs, and returns nil once the broker has stored them all. The caller
// must not change their bodies afterwards. A [RefusedError] names the jobs for
// which a policy left no room.
func (q *Queue) Put(ctx context.Context, jobs ...Job) error { return q.put(ctx, jobs...) }

// giveUp says why a job whose attempt failed with err gets no other, or nil if it does.
func giveUp(err error, retries, maxRetries int) error {
	switch {
	case errors.Is(err, ErrInvalid):
		return err
	case retries >= maxRetries:
		return fmt.Errorf("gave up after attempt %d: %w", retries+1, err)
	default:
		return nil
	}
}
