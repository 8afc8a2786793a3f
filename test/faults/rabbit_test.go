//go:build linux

package faults

import (
	"fmt"
	"slices"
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
	{name: "node queue overflowing", harms: process, inject: overflowNodeQueue(`{"max-length":20}`), leads: true},
	{name: "node queue overflowing under reject-publish", harms: process, inject: overflowNodeQueue(rejectPast20), leads: true},
	{name: "invalid queue full under reject-publish", harms: rabbitServer, inject: fillInvalidQueue, leads: true},
	{name: "waiting tasks under message-ttl", harms: rabbitServer, inject: timersUnder(`{"message-ttl":100}`)},
	{name: "waiting tasks under max-length", harms: rabbitServer, inject: timersUnder(`{"max-length":1}`)},
	{name: "a backend's event queue full", harms: rabbitServer, inject: fillEventQueue, leads: true},
	{name: "headers that the library cannot decode", harms: rabbitServer, inject: publishHardHeaders, leads: true},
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
// from its queue. The policy lowers the queue's limit from its 64 MiB.
func overflowNodeQueue(policy string) func(*rig, *node) func() {
	const invalid, burst = `thump_invalid_messages_total{source="broadcast"}`, 200 // more than a node's prefetch
	filler := slices.Repeat([]amqp.Publishing{{Body: []byte("filler")}}, burst)
	return func(r *rig, victim *node) func() {
		defer r.setPolicy("node", policy)()
		before := victim.Metric(invalid)
		thaw := freeze(r, victim)
		r.publishAMQP(".broadcast", "", filler...)
		r.other(victim).Publish("public:probe", 0)
		id := r.load.Publish(r.other(victim).gateway, quiet, 1, 0)
		r.publishAMQP(".broadcast", "", filler...)
		thaw()

		r.awaitPush(id, victim.watcher)
		if got := victim.Metric(invalid) - before; got >= 2*burst {
			r.t.Errorf("the node got all %v broadcasts, so its queue did not overflow", got)
		}
		return nil
	}
}
