//go:build linux

package faults

import (
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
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

// overflowNodeQueue freezes a node and broadcasts until RabbitMQ drops a push
// from its queue. A policy lowers the queue's limit from its 64 MiB.
func overflowNodeQueue(r *rig, victim *node) func() {
	const invalid, burst = `thump_invalid_messages_total{source="broadcast"}`, 200 // more than a node's prefetch
	r.rabbitctl("set_policy", r.namespace, "^"+r.namespace+`\.node\.`, `{"max-length":20}`)
	conn, err := amqp.Dial(r.rabbit.URL)
	testenv.Require(r.t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	testenv.Require(r.t, err)
	testenv.Require(r.t, channel.Confirm(false))
	broadcast := func() {
		var last *amqp.DeferredConfirmation
		for range burst {
			last, err = channel.PublishWithDeferredConfirm(r.namespace+".broadcast", "", false, false, amqp.Publishing{Body: []byte("filler")})
			testenv.Require(r.t, err)
		}
		last.Wait()
	}

	before := victim.Metric(invalid)
	thaw := freeze(r, victim)
	broadcast()
	id := r.load.Publish(r.other(victim).door, quiet, 1, 0)
	broadcast()
	thaw()

	r.awaitPush(id, victim.watcher)
	r.rabbitctl("clear_policy", r.namespace)
	if got := victim.Metric(invalid) - before; got >= 2*burst {
		r.t.Errorf("the node got all %v broadcasts, so its queue did not overflow", got)
	}
	return nil
}
