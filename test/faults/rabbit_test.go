//go:build linux

package faults

import (
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

var rabbitFaults = []fault{
	{name: "RabbitMQ out of memory", harms: rabbitServer, inject: timersAtRisk(raiseAlarm), heavy: true, downs: "rabbitmq"},
	{name: "RabbitMQ restarted", harms: rabbitServer, inject: timersAtRisk(stopRabbit), heavy: true, lasts: time.Millisecond, downs: "rabbitmq"},
	{name: "RabbitMQ killed", harms: rabbitServer, inject: timersAtRisk(killRabbit), heavy: true, lasts: time.Millisecond, downs: "rabbitmq"},
	{name: "RabbitMQ back with no data", harms: rabbitServer, inject: wipeRabbit, heavy: true, lasts: time.Millisecond, downs: "rabbitmq"},
	{name: "node queues deleted", harms: rabbitServer, inject: deleteNodeQueues, leads: true, downs: "rabbitmq"},
	{name: "node queue overflowing", harms: process, inject: overflowNodeQueue, leads: true},
}

func (r *rig) rabbitctl(args ...string) string {
	r.t.Helper()
	output, err := r.rabbit.Ctl(args...)
	testenv.Require(r.t, err)
	return strings.TrimSpace(output)
}

func raiseAlarm(r *rig, _ *node) func() {
	r.rabbitctl("set_vm_memory_high_watermark", "absolute", "1MB")
	return func() { r.rabbitctl("set_vm_memory_high_watermark", "0.4") }
}

func stopRabbit(r *rig, _ *node) func() {
	testenv.Require(r.t, r.rabbit.Stop())
	return func() { testenv.Require(r.t, r.rabbit.Start()) }
}

func killRabbit(r *rig, _ *node) func() {
	r.rabbit.Kill()
	return func() { testenv.Require(r.t, r.rabbit.Start()) }
}

func wipeRabbit(r *rig, victim *node) func() {
	begin := r.rec.Now()
	start := killRabbit(r, victim)
	testenv.Require(r.t, r.rabbit.Wipe())
	return func() {
		r.lost(record.Loss{Of: record.TaskTimers | record.QueuedOrders, Begin: begin})
		start()
	}
}

// deleteNodeQueues goes through Erlang, because AMQP lets only its owner delete an exclusive queue.
func deleteNodeQueues(r *rig, _ *node) func() {
	deleted := r.rabbitctl("eval", fmt.Sprintf(`length([{ok, _} = rabbit_amqqueue:delete(Q, false, false, <<"test">>) ||
		Q <- rabbit_amqqueue:list(), string:prefix(element(4, amqqueue:get_name(Q)), "%s.node.") =/= nomatch]).`, r.namespace))
	if deleted == "0" {
		r.t.Fatal("found no node's queue to delete")
	}
	return nil
}

// overflowNodeQueue freezes a node and broadcasts more than the 64 MiB that its
// queue holds, so that RabbitMQ drops the pushes ahead of that.
func overflowNodeQueue(r *rig, victim *node) func() {
	const (
		invalid      = `thump_invalid_messages_total{source="broadcast"}`
		small, large = 200, 9 // more than the node's prefetch, and than its queue
		largeSize    = 8 << 20
	)
	conn, err := amqp.Dial(r.rabbit.URL)
	testenv.Require(r.t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	testenv.Require(r.t, err)
	testenv.Require(r.t, channel.Confirm(false))
	broadcast := func(count, size int) {
		var last *amqp.DeferredConfirmation
		for range count {
			last, err = channel.PublishWithDeferredConfirm(r.namespace+".broadcast", "", false, false, amqp.Publishing{Body: make([]byte, size)})
			testenv.Require(r.t, err)
		}
		last.Wait()
	}

	before := victim.Metric(invalid)
	thaw := freeze(r, victim)
	broadcast(small, 1)
	id := r.load.Publish(r.other(victim).door, quiet, 1, 0)
	broadcast(large, largeSize)
	thaw()

	r.awaitPush(id, victim.watcher)
	harness.Eventually(r.t, "the node to work off its queue", func() bool {
		marker := victim.Dial("channel=public:marker")
		defer marker.Close()
		marker.Sync()
		victim.Post("/v1/pushes", `{"channel":"public:marker","data":0,"volatile":true}`)
		r.run(200 * time.Millisecond)
		return len(marker.Sync()) > 0
	})
	if got := victim.Metric(invalid) - before; got >= small+large {
		r.t.Errorf("the node got all %v broadcasts, so its queue did not overflow", got)
	}
	return nil
}
