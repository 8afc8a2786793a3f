//go:build linux && long

package faults

import (
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/load"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// failoverLimit is how soon after the loss of one RabbitMQ node everything must work again.
const failoverLimit = 20 * time.Second

// sharedRabbits returns a cluster that one test at a time may harm, and must leave whole.
func sharedRabbits(t testing.TB) testenv.RabbitCluster {
	t.Helper()
	rabbits, err := startSharedRabbits()
	testenv.Require(t, err)
	return rabbits
}

var startSharedRabbits = sync.OnceValues(func() (testenv.RabbitCluster, error) {
	rabbits, err := testenv.StartRabbitCluster()
	if err == nil {
		testenv.AtExit(rabbits.Close)
	}
	return rabbits, err
})

// confirmingChannel returns a channel to one of the brokers.
func confirmingChannel(t testing.TB, broker int) *amqp.Channel {
	conn, err := amqp.Dial(sharedRabbits(t)[broker].URL)
	testenv.Require(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	testenv.Require(t, err)
	testenv.Require(t, channel.Confirm(false))
	return channel
}

// killUntil kills a RabbitMQ node, which starts again when the result is called or the test ends.
func killUntil(t testing.TB, rabbit *testenv.Rabbit) (restart func()) {
	rabbit.Kill()
	restart = sync.OnceFunc(func() { testenv.Require(t, rabbit.Start()) })
	t.Cleanup(restart)
	return restart
}

// The first node declares the classic queues, on the first broker. The second is the
// first to get the flag, so the quorum queues' leaders start on the second broker.
func TestClusteredRabbitMQGetsReplicateAndLosesEachNode(t *testing.T) {
	r := newRig(t, setup{nodes: 3, rabbits: sharedRabbits(t), binary: harness.BinaryWithoutRace(t), load: load.Config{
		Channels: 2, Clients: 4, PushEvery: 50 * time.Millisecond, TaskEvery: 50 * time.Millisecond,
	}})
	r.load.Start()
	for _, i := range []int{1, 2, 0} {
		r.nodes[i].AddFlags("--replicate")
		r.restart(r.nodes[i])
	}
	for _, inbox := range []string{".push", ".schedule"} {
		r.nodes[1].AwaitLog("to=" + r.namespace + inbox + "_quorum")
	}

	restart := func() {}
	for _, i := range []int{1, 2, 0} {
		restart()
		r.awaitService()
		r.run(3 * time.Second)
		killed := r.rec.Now()
		restart = killUntil(t, r.rabbits[i])
		for what, took := range r.awaitAllWork(killed) {
			t.Logf("broker %d: %s after %v", i+1, what, took.Round(100*time.Millisecond))
			if took > failoverLimit {
				t.Errorf("want at most %v", failoverLimit)
			}
		}
	}

	// With the broker of the classic queues still down, and no loss on record to excuse anything.
	if report := r.verify(); report.Resets > 0 {
		t.Errorf("%d resets", report.Resets)
	}
	r.wantNoFlood(6)
	restart()
	for _, n := range r.nodes {
		harness.Eventually(t, "every queue to be in reach again", func() bool { return n.Metric("thump_queues_down") == 0 })
	}
}

// awaitAllWork waits until the load has seen each kind of work done since a moment, and returns how long each took.
func (r *rig) awaitAllWork(since record.Moment) map[string]time.Duration {
	pushed := func(via record.Via) func(*record.Record) bool {
		return func(rec *record.Record) bool {
			return slices.ContainsFunc(rec.Streams, func(stream *record.Stream) bool {
				return slices.ContainsFunc(stream.Steps, func(step record.Step) bool {
					push := rec.Pushes[step.ID]
					return push != nil && push.Via == via && push.Sent > since
				})
			})
		}
	}
	anyTask := func(match func(*record.Task) bool) func(*record.Record) bool {
		return func(rec *record.Record) bool {
			return slices.ContainsFunc(slices.Collect(maps.Values(rec.Tasks)), func(t *record.Task) bool {
				return t.Sent > since && len(t.Attempts) > 0 && match(t)
			})
		}
	}
	awaited := map[string]func(*record.Record) bool{
		"a push over HTTP": pushed(record.HTTP),
		"a push over AMQP": pushed(record.AMQP),
		"a task over HTTP": anyTask(func(t *record.Task) bool { return !t.Queued }),
		"a task over AMQP": anyTask(func(t *record.Task) bool { return t.Queued }),
		"a retry": anyTask(func(t *record.Task) bool {
			return !t.Inbox && t.Attempts[len(t.Attempts)-1].At-t.Attempts[0].At > 3*load.RetryInterval/2
		}),
		"a webhook": anyTask(func(t *record.Task) bool { return len(t.Events) > 0 }),
		"every task from before": func(rec *record.Record) bool {
			for _, t := range rec.Tasks {
				if t.Accepted != 0 && t.Accepted < since && t.CancelSent == 0 && len(t.Attempts)+len(t.Events) == 0 && t.User != "absent" {
					return false
				}
			}
			return true
		},
	}
	took := map[string]time.Duration{}
	for ; len(awaited) > 0; r.run(100 * time.Millisecond) {
		r.rec.With(func(rec *record.Record) {
			for what, done := range awaited {
				if done(rec) {
					took[what] = r.rec.Now() - since
					delete(awaited, what)
				}
			}
		})
		if r.rec.Now()-since > 3*failoverLimit {
			r.t.Fatalf("still waiting for %q", slices.Sorted(maps.Keys(awaited)))
		}
	}
	return took
}
