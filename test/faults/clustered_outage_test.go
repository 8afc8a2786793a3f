//go:build linux && long

package faults

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/mq"
	"github.com/thump/thump/test/harness"
)

// An outageCase prepares while the cluster is whole. What it returns runs while the
// first broker is down, and what that returns once the broker is back.
type outageCase func(*testing.T, testenv.RabbitCluster) (during func() (after func()))

// The cases share one outage, since a broker takes long to start.
func TestClusteredRabbitMQLosesTheNodeOfTheClassicQueues(t *testing.T) {
	rabbits := sharedRabbits(t)
	var during []func() func()
	for _, prepare := range []outageCase{rolloutGoesOn, replicateIsTurnedOnLate, spareKeepsPriority, spareStandsInForOnePart, messagesExpireAllAlong} {
		during = append(during, prepare(t, rabbits))
	}
	restart := killUntil(t, rabbits[0])
	var after []func()
	for _, check := range during {
		after = append(after, check())
	}
	restart()
	for _, check := range after {
		check()
	}
}

func rolloutGoesOn(t *testing.T, rabbits testenv.RabbitCluster) func() func() {
	cluster := harness.NewClusterOn(t, rabbits.URLs(), testenv.Redis(t))
	cluster.Start().Stop()
	return func() func() {
		n := cluster.Start()
		for _, queue := range []string{"tasks", "push", "schedule"} {
			n.AwaitLog(`is out of reach" queue=` + cluster.Namespace + "." + queue + " ")
		}
		n.Get("/readyz?strict").Want(http.StatusOK)
		n.Publish("public:news", 0)
		n.Post("/v1/tasks", harness.Object{"id": "waits", "channel": "public:news", "data": 0}).Want(http.StatusAccepted)
		return func() {
			harness.Eventually(t, "the task to run", func() bool { return n.Get("/v1/tasks/waits").Object()["state"] == "done" })
			harness.Eventually(t, "the queues to be back", func() bool { return n.Metric("thump_queues_down") == 0 })
		}
	}
}

func replicateIsTurnedOnLate(t *testing.T, rabbits testenv.RabbitCluster) func() func() {
	cluster := harness.NewClusterOn(t, rabbits.URLs(), testenv.Redis(t))
	cluster.Start().Stop()
	publish := func(id string) {
		confirm, err := confirmingChannel(t, 1).PublishWithDeferredConfirm(cluster.Namespace, "push", false, false,
			amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: id, Body: []byte(`{"channel":"public:news","data":0}`)})
		if testenv.Require(t, err); !confirm.Wait() {
			t.Errorf("RabbitMQ refused %s", id)
		}
	}
	publish("stranded")
	return func() func() {
		n := cluster.Start("--replicate")
		await := func(id string) {
			harness.Eventually(t, id+" to arrive", func() bool {
				return strings.Contains(string(n.Get("/v1/channels/public:news/history?last=10").Body), id)
			})
		}
		publish("meanwhile")
		await("meanwhile")
		n.AwaitLog(`read when it is back" queue=` + cluster.Namespace + ".push")
		return func() { await("stranded") }
	}
}

func dialReplicating(t *testing.T, rabbits testenv.RabbitCluster, namespace string) *mq.Broker {
	broker, err := mq.Dial(mq.Config{
		URLs: strings.Split(rabbits.URLs(), ","), Namespace: namespace, Replicate: true, Logger: slog.New(slog.DiscardHandler),
	})
	testenv.Require(t, err)
	t.Cleanup(func() { testenv.Require(t, broker.Close()) })
	return broker
}

func wantJobs(t *testing.T, handled <-chan string, want ...string) {
	t.Helper()
	for _, body := range want {
		select {
		case got := <-handled:
			if got != body {
				t.Fatalf("got the job %q, want %q", got, body)
			}
		case <-time.After(harness.Patience):
			t.Fatalf("the job %q did not come", body)
		}
	}
}

func spareKeepsPriority(t *testing.T, rabbits testenv.RabbitCluster) func() func() {
	namespace, handled, gate := testenv.Namespace(t), make(chan string, 100), make(chan bool)
	worker := dialReplicating(t, rabbits, namespace)
	worker.Queue("jobs", mq.QueueConfig{Workers: 1, MaxHop: time.Second, Handle: func(ctx context.Context, d mq.Delivery) error {
		handled <- string(d.Body)
		select {
		case <-gate:
		case <-ctx.Done():
		}
		return nil
	}})
	harness.Eventually(t, "the queue to be declared", func() bool { return worker.Ready() == nil && worker.QueuesDown() == nil })
	return func() func() {
		// The worker puts nothing, and must find the spare all the same.
		q := dialReplicating(t, rabbits.From(2), namespace).Queue("jobs", mq.QueueConfig{MaxHop: time.Second})
		harness.Eventually(t, "a job to be put", func() bool { return q.Put(t.Context(), mq.Job{Body: []byte("first")}) == nil })
		wantJobs(t, handled, "first")
		var want []string
		for priority := range uint8(10) {
			want = append(want, fmt.Sprint(priority))
			testenv.Require(t, q.Put(t.Context(), mq.Job{Body: []byte(want[priority]), Priority: priority}))
		}
		close(gate)
		slices.Reverse(want)
		wantJobs(t, handled, want...)
		return func() {}
	}
}

// The main queue is on the second broker, and only the requeue queue on the first.
func spareStandsInForOnePart(t *testing.T, rabbits testenv.RabbitCluster) func() func() {
	namespace, handled := testenv.Namespace(t), make(chan string, 100)
	putter := dialReplicating(t, rabbits.From(1), namespace)
	putter.Queue("jobs", mq.QueueConfig{MaxHop: time.Second})
	harness.Eventually(t, "the queue to be declared", func() bool { return putter.Ready() == nil && putter.QueuesDown() == nil })
	worker := dialReplicating(t, rabbits, namespace)
	q := worker.Queue("jobs", mq.QueueConfig{MaxHop: time.Second, RetryInterval: 50 * time.Millisecond, Handle: func(_ context.Context, d mq.Delivery) error {
		if handled <- fmt.Sprint("retries: ", d.Retries); d.Retries == 0 {
			return errors.New("not yet")
		}
		return nil
	}})
	harness.Eventually(t, "the requeue queue to be declared", func() bool { return worker.Ready() == nil && worker.QueuesDown() == nil })
	return func() func() {
		harness.Eventually(t, "a job to be put", func() bool { return q.Put(t.Context(), mq.Job{MaxRetries: 1}) == nil })
		wantJobs(t, handled, "retries: 0", "retries: 1")
		return func() {}
	}
}

// The reader and both quorum queues' leaders are on the first broker, and every other message expires if it must wait.
func messagesExpireAllAlong(t *testing.T, rabbits testenv.RabbitCluster) func() func() {
	namespace := testenv.Namespace(t)
	var handled sync.Map
	reader := dialReplicating(t, rabbits, namespace)
	reader.OrderedQueue("mail", mq.OrderedQueueConfig{Keys: []string{"key"}, Handle: func(_ context.Context, messages []mq.Message) []error {
		for _, message := range messages {
			handled.Store(message.ID, true)
		}
		return nil
	}})
	harness.Eventually(t, "the queue to be declared", func() bool { return reader.Ready() == nil && reader.QueuesDown() == nil })

	channel := confirmingChannel(t, 1)
	var confirmed []amqp.Publishing
	var publishing sync.WaitGroup
	t.Cleanup(publishing.Wait)
	publishing.Go(func() {
		for i := range 400 {
			message := amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: fmt.Sprint(i), Expiration: []string{"", "1"}[i%2]}
			if confirm, err := channel.PublishWithDeferredConfirm(namespace, "key", false, false, message); err == nil && confirm.Wait() {
				confirmed = append(confirmed, message)
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	time.Sleep(200 * time.Millisecond)
	return func() func() {
		if publishing.Wait(); len(confirmed) < 300 {
			t.Errorf("only %d messages of 400 were confirmed", len(confirmed))
		}
		unhandled := func(message amqp.Publishing) bool { _, done := handled.Load(message.MessageId); return !done }
		harness.Eventually(t, "the messages that cannot expire to be handled", func() bool {
			return !slices.ContainsFunc(confirmed, func(message amqp.Publishing) bool { return message.Expiration == "" && unhandled(message) })
		})
		return func() {
			// RabbitMQ 3.10 may keep what expired during a failover until the queue's leader changes again.
			_, err := rabbits[0].Ctl("eval", fmt.Sprintf(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"%s.mail_quorum">>)),
				rabbit_quorum_queue:transfer_leadership(Q, node()).`, namespace))
			testenv.Require(t, err)
			harness.Eventually(t, "every confirmed message to be handled", func() bool { return !slices.ContainsFunc(confirmed, unhandled) })
		}
	}
}
