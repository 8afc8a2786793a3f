package mq_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/mq"
)

// A world is where a test of the contract runs.
type world struct {
	// dial returns the broker of one more process. In process there is only one.
	dial func() *mq.Broker
	// rig is nil in process.
	rig *rig
}

// contract runs a test against RabbitMQ, and in process in a synctest bubble.
func contract(t *testing.T, test func(*testing.T, world)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := mq.InProcess()
			defer func() { must(t, b.Close()) }()
			test(t, world{dial: func() *mq.Broker { return b }})
		})
	})
	t.Run("rabbitmq", func(t *testing.T) {
		r := newRig(t)
		test(t, world{dial: r.dial, rig: r})
	})
}

// awaitReady waits until n jobs are due and wait for a worker.
func (w world) awaitReady(n int) {
	if w.rig == nil {
		time.Sleep(time.Hour) // of the bubble's time
		return
	}
	w.rig.awaitCount("jobs", n)
}

func (w world) expectInvalid(t *testing.T, body, reason string) {
	t.Helper()
	if w.rig != nil {
		w.rig.expectInvalid(body, reason)
	}
}

var errFailed = errors.New("no luck")

func failUnless(body string) func(context.Context, mq.Delivery) error {
	return func(_ context.Context, d mq.Delivery) error {
		if string(d.Body) == body {
			return nil
		}
		return errFailed
	}
}

// expectNoMore shows that nothing comes before a job that is put now with a delay.
func expectNoMore(t *testing.T, q *mq.Queue, attempts <-chan attempt, within time.Duration) {
	t.Helper()
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("last"), Delay: within}))
	expectJob(t, attempts, "last", 0)
}

// joinBus returns what the process receives, and a signal for each time it joins.
func joinBus(b *mq.Broker) (*mq.Bus, <-chan string, <-chan bool) {
	received, bound := make(chan string, 1000), make(chan bool, 100)
	return b.Bus(mq.BusConfig{
		Receive: func(m mq.Message) { received <- m.ID + string(m.Body) },
		Bound:   func() { bound <- true },
	}), received, bound
}

func TestBusReachesEveryProcessInOrder(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		bus, own, ownBound := joinBus(w.dial())
		_, other, otherBound := joinBus(w.dial())
		next(t, ownBound)
		next(t, otherBound)

		bodies := [][]byte{{}, {0, 0xff}, []byte(strings.Repeat("large", 200_000))}
		for i := range 500 { // more than any prefetch
			bodies = append(bodies, []byte(strconv.Itoa(i)))
		}
		must(t, bus.Publish(t.Context()))
		must(t, bus.Publish(t.Context(), bodies[0]))
		must(t, bus.Publish(t.Context(), bodies[1:]...))
		for i, want := range bodies {
			if a, b := next(t, own), next(t, other); a != string(want) || b != a {
				t.Fatalf("message %d came as %.20q and %.20q, want %.20q", i, a, b, want)
			}
		}
	})
}

func TestBusPublisherNeedsNoMember(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		publisher := w.dial().BusPublisher()
		must(t, publisher.Publish(t.Context(), []byte("before anyone joined")))
		_, received, bound := joinBus(w.dial())
		next(t, bound)
		must(t, publisher.Publish(t.Context(), []byte("after")))
		if got := next(t, received); got != "after" {
			t.Errorf("got %q", got)
		}
	})
}

func TestEachJobGoesToOneWorker(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		const jobs = 200
		handled := make(chan string, 2*jobs)
		cfg := mq.QueueConfig{Workers: 4, Handle: func(_ context.Context, d mq.Delivery) error {
			handled <- string(d.Body)
			return nil
		}}
		w.dial().Queue("jobs", cfg)
		q := w.dial().Queue("jobs", cfg)
		batch := make([]mq.Job, jobs)
		for i := range batch {
			batch[i].Body = []byte(strconv.Itoa(i))
		}
		must(t, q.Put(t.Context(), batch...))
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("last"), Delay: 200 * time.Millisecond}))
		seen := map[string]bool{}
		for range jobs + 1 {
			body := next(t, handled)
			if seen[body] {
				t.Fatalf("job %s was handled twice", body)
			}
			seen[body] = true
		}
	})
}

func TestFiveRetriesAreSixAttempts(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		const interval = 50 * time.Millisecond
		q, attempts := openQueue(t, w.dial(), mq.QueueConfig{RetryInterval: interval, Handle: failUnless("last")})
		// The hops of the delay are in x-death too, and must not count.
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("job"), MaxRetries: 5, Delay: 80 * time.Millisecond}))
		var before time.Time
		for retries := range 6 {
			a := expectJob(t, attempts, "job", retries)
			if gap := a.at.Sub(before); gap < interval-time.Millisecond { // RabbitMQ's clock has whole milliseconds
				t.Errorf("retry %d came after %v, want %v", retries, gap, interval)
			}
			before = a.at
		}
		w.expectInvalid(t, "job", "gave up after attempt 6: no luck")
		expectNoMore(t, q, attempts, 4*interval)
	})
}

func TestSuccessEndsTheRetries(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		q, attempts := openQueue(t, w.dial(), mq.QueueConfig{
			RetryInterval: 20 * time.Millisecond,
			Handle: func(_ context.Context, d mq.Delivery) error {
				if string(d.Body) == "job" && d.Retries < 2 {
					return errFailed
				}
				return nil
			},
		})
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("job"), MaxRetries: 5}))
		for retries := range 3 {
			expectJob(t, attempts, "job", retries)
		}
		expectNoMore(t, q, attempts, 200*time.Millisecond)
	})
}

func TestHopelessJobsGetOneAttempt(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		q, attempts := openQueue(t, w.dial(), mq.QueueConfig{
			RetryInterval: 20 * time.Millisecond,
			Handle: func(ctx context.Context, d mq.Delivery) error {
				switch string(d.Body) {
				case "invalid":
					return fmt.Errorf("%w: not JSON", mq.ErrInvalid)
				case "panic":
					panic("out of cheese")
				}
				return failUnless("last")(ctx, d)
			},
		})
		for _, c := range []struct {
			body, reason string
			maxRetries   int
		}{{"invalid", "not JSON", 5}, {"panic", "out of cheese", 5}, {"no retries", "gave up after attempt 1", 0}} {
			must(t, q.Put(t.Context(), mq.Job{Body: []byte(c.body), MaxRetries: c.maxRetries}))
			expectJob(t, attempts, c.body, 0)
			w.expectInvalid(t, c.body, c.reason)
		}
		expectNoMore(t, q, attempts, 200*time.Millisecond)
	})
}

func TestNoJobIsEarly(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		q, attempts := openQueue(t, w.dial(), mq.QueueConfig{})
		delays := []time.Duration{-time.Second, 0, 1, time.Millisecond, 9999 * time.Microsecond, 10 * time.Millisecond, 1279 * time.Millisecond}
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			delays = append(delays, time.Duration(random.Int64N(int64(time.Second))))
		}
		due := map[string]time.Time{}
		for i, delay := range delays {
			due[strconv.Itoa(i)] = time.Now().Add(delay)
			must(t, q.Put(t.Context(), mq.Job{Body: []byte(strconv.Itoa(i)), Delay: delay}))
		}
		for range delays {
			a := next(t, attempts)
			at, waiting := due[string(a.Body)]
			if !waiting || a.at.Before(at) || a.Retries != 0 {
				t.Errorf("job %s: awaited %t, %v early, %d retries", a.Body, waiting, at.Sub(a.at), a.Retries)
			}
			delete(due, string(a.Body))
		}
	})
}

func TestShortDelayDoesNotWaitBehindLongOnes(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		q, attempts := openQueue(t, w.dial(), mq.QueueConfig{})
		for _, delay := range []time.Duration{365 * 24 * time.Hour, mq.MaxHop, 2 * patience} {
			must(t, q.Put(t.Context(), mq.Job{Body: []byte("long"), Delay: delay}))
		}
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("short"), Delay: 150 * time.Millisecond}))
		expectJob(t, attempts, "short", 0)
	})
}

func TestPriorityHoldsThroughDelayAndRetry(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		// The one worker fails "retried" and is then held by "gate", so that the rest pile up.
		const delay = 150 * time.Millisecond
		open := make(chan struct{})
		q, attempts := openQueue(t, w.dial(), mq.QueueConfig{
			Workers: 1, RetryInterval: 100 * time.Millisecond,
			Handle: func(ctx context.Context, d mq.Delivery) error {
				select {
				case <-open:
				case <-ctx.Done():
				}
				if string(d.Body) == "retried" && d.Retries == 0 {
					return errFailed
				}
				return nil
			},
		})
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("retried"), Priority: 5, MaxRetries: 1}))
		expectJob(t, attempts, "retried", 0)
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("gate"), Priority: 9}))
		open <- struct{}{}
		expectJob(t, attempts, "gate", 0)
		must(t, q.Put(t.Context(),
			mq.Job{Body: []byte("first plain")},
			mq.Job{Body: []byte("second plain")},
			mq.Job{Body: []byte("low"), Priority: 1},
			mq.Job{Body: []byte("delayed"), Priority: 7, Delay: delay},
			mq.Job{Body: []byte("over the top"), Priority: 200},
		))
		time.Sleep(delay) // before that the job may be in the main queue between two hops
		w.awaitReady(6)
		close(open)
		for _, want := range []struct {
			body              string
			priority, retries int
		}{{"over the top", 9, 0}, {"delayed", 7, 0}, {"retried", 5, 1}, {"low", 1, 0}, {"first plain", 0, 0}, {"second plain", 0, 0}} {
			if a := expectJob(t, attempts, want.body, want.retries); int(a.Priority) != want.priority {
				t.Errorf("%s has priority %d, want %d", a.Body, a.Priority, want.priority)
			}
		}
	})
}

func TestJobsWaitForAWorker(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		must(t, w.dial().Queue("jobs", mq.QueueConfig{}).Put(t.Context(), mq.Job{Body: []byte("job"), Delay: 30 * time.Millisecond}))
		w.awaitReady(1)
		_, attempts := openQueue(t, w.dial(), mq.QueueConfig{})
		expectJob(t, attempts, "job", 0)
	})
}

func TestCloseEndsHandlersAndRefusesMore(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		b, ended := w.dial(), make(chan bool, 1)
		bus, topic := b.Bus(mq.BusConfig{}), b.Topic("events")
		q, attempts := openQueue(t, b, mq.QueueConfig{Handle: func(ctx context.Context, _ mq.Delivery) error {
			<-ctx.Done()
			ended <- true
			return ctx.Err()
		}})
		must(t, q.Put(t.Context(), mq.Job{}))
		next(t, attempts)
		must(t, b.Close())
		if len(ended) == 0 {
			t.Error("Close returned before the handler did")
		}
		for call, err := range map[string]error{
			"Ready":         b.Ready(),
			"Bus.Publish":   bus.Publish(t.Context(), nil),
			"Queue.Put":     q.Put(t.Context(), mq.Job{}),
			"Topic.Publish": topic.Publish(t.Context(), mq.Event{}),
		} {
			if err == nil || !strings.Contains(err.Error(), "closed") {
				t.Errorf("%s after Close: %v", call, err)
			}
		}
	})
}

func TestEndedContextSendsNothing(t *testing.T) {
	contract(t, func(t *testing.T, w world) {
		q, attempts := openQueue(t, w.dial(), mq.QueueConfig{})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := q.Put(ctx, mq.Job{Body: []byte("job")}); !errors.Is(err, context.Canceled) {
			t.Errorf("Put returned %v", err)
		}
		expectNoMore(t, q, attempts, 50*time.Millisecond)
	})
}

func TestInProcessWaitsAYearExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const year = 365 * 24 * time.Hour
		b, start := mq.InProcess(), time.Now()
		defer b.Close()
		q, attempts := openQueue(t, b, mq.QueueConfig{})
		must(t, q.Put(t.Context(), mq.Job{Delay: year}))
		if waited := (<-attempts).at.Sub(start); waited != year {
			t.Errorf("the job waited %v", waited)
		}
	})
}
