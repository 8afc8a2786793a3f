package mq_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/mq"
)

func TestRetriesAgreeWithXDeath(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dial()
	q, attempts := openQueue(t, b, mq.QueueConfig{RetryInterval: 20 * time.Millisecond, Handle: func(ctx context.Context, d mq.Delivery) error {
		if d.Retries == 3 {
			<-ctx.Done()
		}
		return errFailed
	}})
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("job"), MaxRetries: 5}))
	for retries := range 4 {
		expectJob(t, attempts, "job", retries)
	}
	must(t, b.Close())

	counts := map[any]any{}
	for _, entry := range r.take("jobs").Headers["x-death"].([]any) {
		counts[entry.(amqp.Table)["queue"]] = entry.(amqp.Table)["count"]
	}
	if counts[r.name("jobs_requeue_20")] != int64(3) {
		t.Errorf("x-death counts %v, want 3 for the requeue queue", counts)
	}
}

func TestInterruptedJobComesBackWithNoRetryCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dial()
	q, attempts := openQueue(t, b, mq.QueueConfig{Handle: func(ctx context.Context, _ mq.Delivery) error {
		<-ctx.Done()
		return ctx.Err()
	}})
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("job")}))
	if expectJob(t, attempts, "job", 0).Redelivered {
		t.Error("the first attempt is marked as redelivered")
	}
	_, attempts = openQueue(t, r.dial(), mq.QueueConfig{})
	must(t, b.Close())
	if !expectJob(t, attempts, "job", 0).Redelivered {
		t.Error("the second attempt is not marked as redelivered")
	}
}

func TestLongDelayRepeatsTheTopHop(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	q, _ := openQueue(t, r.dial(), mq.QueueConfig{})
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("job"), Priority: 4, Delay: 365 * 24 * time.Hour}))
	top := fmt.Sprint("jobs_delay_", mq.MaxHop.Milliseconds())
	first := r.take(top)

	// As RabbitMQ would pass it on after the hop.
	first.Headers["x-death"] = []any{amqp.Table{"queue": r.name(top), "reason": "expired", "count": int64(1)}}
	r.publish("", r.name("jobs"), amqp.Publishing{Headers: first.Headers, Priority: first.Priority, Body: first.Body})
	second := r.take(top)
	if second.Priority != 4 || second.Headers["x-thump-due"] != first.Headers["x-thump-due"] || second.Headers["x-death"] != nil {
		t.Errorf("the second hop has priority %d and headers %v; the first had %v", second.Priority, second.Headers, first.Headers)
	}
}

func TestChangedRetryIntervalStrandsNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.dial()
	q, attempts := openQueue(t, old, mq.QueueConfig{RetryInterval: time.Second, Handle: func(ctx context.Context, d mq.Delivery) error {
		if d.Retries > 0 {
			<-ctx.Done()
		}
		return errFailed
	}})
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("job"), MaxRetries: 3}))
	expectJob(t, attempts, "job", 0)
	eventually(t, "the job to be rejected", func() bool { return r.count("jobs_requeue_1000") == 1 || len(attempts) > 0 })
	must(t, old.Close())

	// Were both requeue queues bound, each retry would come twice.
	rebound := make(chan struct{})
	q, attempts = openQueue(t, r.dial(), mq.QueueConfig{RetryInterval: 30 * time.Millisecond, Handle: func(ctx context.Context, d mq.Delivery) error {
		select {
		case <-rebound:
		case <-ctx.Done():
		}
		return failUnless("last")(ctx, d)
	}})
	r.awaitRebinding("jobs_requeue_1000", "jobs_requeue_30")
	close(rebound)
	for retries := 1; retries <= 3; retries++ {
		expectJob(t, attempts, "job", retries)
	}
	r.expectInvalid("job", "gave up after attempt 4")
	expectNoMore(t, q, attempts, 1200*time.Millisecond)
}

func TestUnreadableJobsAreSetAside(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	q, attempts := openQueue(t, r.dial(), mq.QueueConfig{})
	for reason, headers := range map[string]amqp.Table{
		"is 2, and this release reads only format 1": {"x-thump-format": int64(2), "x-thump-max-retries": int64(0)},
		"header x-thump-format":                      {"x-thump-format": []any{amqp.Table{"a": "b"}}},
		"header x-thump-max-retries":                 {"x-thump-format": int64(1)},
		"header x-thump-due":                         {"x-thump-format": int64(1), "x-thump-max-retries": int64(0), "x-thump-due": "soon"},
	} {
		r.publish("", r.name("jobs"), amqp.Publishing{Headers: headers, Body: []byte("\xff garbage"), MessageId: "id"})
		if d := r.expectInvalid("\xff garbage", reason); d.MessageId != "id" || d.Headers["x-thump-queue"] != r.name("jobs") {
			t.Errorf("the copy has id %q and headers %v", d.MessageId, d.Headers)
		}
	}
	expectNoMore(t, q, attempts, 0)
}

func TestForeignMessageIsAJobWithFiveRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	long := strings.Repeat("é", 100_000) // more than a frame of headers holds
	_, attempts := openQueue(t, r.dial(), mq.QueueConfig{RetryInterval: 10 * time.Millisecond, Handle: func(context.Context, mq.Delivery) error {
		return fmt.Errorf("%w: %s", errFailed, long)
	}})
	r.publish("", r.name("jobs"), amqp.Publishing{Body: []byte("job")})
	for retries := range 6 {
		expectJob(t, attempts, "job", retries)
	}
	r.expectInvalid("job", "gave up after attempt 6")
}

func TestDeletedQueuesAreDeclaredAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dial()
	q, attempts := openQueue(t, b, mq.QueueConfig{})
	for queue, delay := range map[string]time.Duration{"jobs": 0, "jobs_delay_20": 20 * time.Millisecond} {
		r.deleteQueues(queue)
		// A Put may fail, but one that succeeds has stored its job.
		eventually(t, "a Put to succeed", func() bool { return q.Put(t.Context(), mq.Job{Body: []byte(queue), Delay: delay}) == nil })
		expectJob(t, attempts, queue, 0)
	}
	awaitUp(t, b)
}

func TestQueueWithOtherArgumentsIsNamedUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.do(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(r.name("jobs"), true, false, false, false, nil)
		return err
	})
	b := r.dial()
	bus, received, _ := joinBus(b)
	q := b.Queue("jobs", mq.QueueConfig{})
	err := q.Put(t.Context(), mq.Job{})
	if err == nil || !strings.Contains(err.Error(), "queue '"+r.name("jobs")) || !strings.Contains(err.Error(), "delete") || b.QueuesDown() == nil {
		t.Fatalf("Put returned %v, and QueuesDown %v", err, b.QueuesDown())
	}

	eventually(t, "the bus alone to make the broker ready", func() bool { return b.Ready() == nil })
	if down := b.QueuesDown(); !slices.Equal(down, []string{r.name("jobs")}) {
		t.Errorf("the queues that are down are %v", down)
	}
	r.expectLog(`is out of reach" queue=` + r.name("jobs"))
	r.expectNoOutage()

	must(t, bus.Publish(t.Context(), []byte("undisturbed")))
	next(t, received)
	r.deleteQueues("jobs")
	awaitUp(t, b)
	must(t, q.Put(t.Context(), mq.Job{}))
}
