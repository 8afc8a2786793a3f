//go:build linux

package faults

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// The faults here come from what backends publish and from operators' policies.

const rejectPast20 = `{"max-length":20,"overflow":"reject-publish"}`

// setPolicy covers the namespace's queues whose names go on as the pattern does.
func (r *rig) setPolicy(pattern, definition string) (undo func()) {
	name := rand.Text()
	r.rabbitctl("set_policy", "--apply-to=queues", name, "^"+regexp.QuoteMeta(r.namespace+".")+pattern, definition)
	return func() { r.rabbitctl("clear_policy", name) }
}

func (r *rig) withChannel(use func(*amqp.Channel)) {
	conn, err := amqp.Dial(r.rabbit.URL)
	testenv.Require(r.t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	testenv.Require(r.t, err)
	use(channel)
}

// publishAMQP publishes to the exchange named by the namespace and the suffix, and waits for RabbitMQ's answer.
func (r *rig) publishAMQP(suffix, key string, messages ...amqp.Publishing) {
	r.withChannel(func(channel *amqp.Channel) {
		testenv.Require(r.t, channel.Confirm(false))
		confirms := make([]*amqp.DeferredConfirmation, len(messages))
		for i, message := range messages {
			var err error
			confirms[i], err = channel.PublishWithDeferredConfirm(r.namespace+suffix, key, false, false, message)
			testenv.Require(r.t, err)
		}
		for _, confirm := range confirms {
			confirm.Wait()
		}
	})
}

// wantIntake publishes a push over AMQP, and waits until it is in history.
func (r *rig) wantIntake(n *node, headers amqp.Table) {
	r.t.Helper()
	id := rand.Text()
	r.publishAMQP("", "push", amqp.Publishing{MessageId: id, Headers: headers, Body: []byte(`{"channel":"public:intake","data":0}`)})
	harness.Eventually(r.t, "a push over AMQP to arrive", func() bool {
		return strings.Contains(fmt.Sprint(n.Get("/v1/channels/public:intake/history?limit=1000").Object()), id)
	})
}

func publishHardHeaders(r *rig, victim *node) func() {
	headers := amqp.Table{"wide": make([]any, 9000)}
	before := strings.Count(victim.Log(), "rabbitmq is down")
	r.publishAMQP("", "task", amqp.Publishing{Headers: headers})
	r.publishAMQP(".broadcast", "", amqp.Publishing{Headers: headers})
	r.wantIntake(victim, headers)
	victim.Publish("public:probe", 0)
	if strings.Count(victim.Log(), "rabbitmq is down") > before {
		r.t.Error("the node lost RabbitMQ")
	}
	return nil
}

func fillInvalidQueue(r *rig, victim *node) func() {
	undo := r.setPolicy("invalid", rejectPast20)
	r.publishAMQP("", "push", slices.Repeat([]amqp.Publishing{{Body: []byte("filler")}}, 100)...)
	r.wantIntake(victim, nil)
	r.wantIntake(victim, nil) // the first may have shared a batch with the fillers
	return undo
}

// fillEventQueue binds a queue with no room to the events. An event that counts
// as failed is sent again later, also to the queues that took it.
func fillEventQueue(r *rig, _ *node) func() {
	count := func(result string) (sum float64) {
		for _, n := range r.nodes {
			sum += n.Metric(`thump_events_total{lane="exchange",result="` + result + `"}`)
		}
		return sum
	}
	full, refused, failed := r.namespace+".full", count("refused"), count("failed")
	r.withChannel(func(channel *amqp.Channel) {
		_, err := channel.QueueDeclare(full, false, false, true, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
		testenv.Require(r.t, err)
		testenv.Require(r.t, channel.QueueBind(full, "#", r.namespace+".events", false, nil))
		harness.Eventually(r.t, "events to be refused", func() bool { return count("refused") >= refused+3 })
		if more := count("failed") - failed; more > 0 {
			r.t.Errorf("%v events will be sent again", more)
		}
	})
	return nil
}

// timersUnder puts the queues in which tasks wait under a policy.
func timersUnder(definition string) func(*rig, *node) func() {
	return func(r *rig, _ *node) func() { return r.setPolicy("tasks_(delay|requeue)", definition) }
}
