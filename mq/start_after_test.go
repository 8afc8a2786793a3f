package mq_test

import (
	"context"
	"testing"

	"github.com/thump/thump/mq"
)

func TestABrokerThatIsHeldBackTakesNoJob(t *testing.T) {
	r, start := newRig(t), make(chan struct{})
	held := r.dialWith(mq.Config{URLs: []string{r.url}, StartAfter: start})
	taken := make(chan string, 100)
	held.Queue("jobs", mq.QueueConfig{Handle: func(_ context.Context, d mq.Delivery) error {
		taken <- string(d.Body)
		return nil
	}})
	awaitUp(t, held)

	// RabbitMQ would give a second consumer every other job.
	other := r.dial()
	q, attempts := openQueue(t, other, mq.QueueConfig{})
	for range 10 {
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("early")}))
		select {
		case <-attempts:
		case <-taken:
			t.Fatal("the broker that is held back took a job")
		}
	}

	close(start)
	eventually(t, "the broker to take a job", func() bool {
		must(t, q.Put(t.Context(), mq.Job{Body: []byte("late")}))
		return len(taken) > 0
	})
}
