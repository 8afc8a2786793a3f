//go:build linux && long

package faults

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// releasedBinary returns the path of the released commit's thump.
func releasedBinary(t *testing.T) string {
	t.Helper()
	script := exec.Command(filepath.Join(harness.Root(t), "scripts", "released.sh"))
	script.Stderr = os.Stderr
	dir, err := script.Output()
	testenv.Require(t, err)
	return filepath.Join(strings.TrimSpace(string(dir)), "thump")
}

// An upgrade is a rig under load whose nodes start as the release, and the cases that wait to be checked on it.
type upgrade struct {
	*rig
	released, today string // the binaries
	events          *caseEvents
	checks          []namedCheck
}

type namedCheck struct {
	name  string
	check check
}

func newUpgrade(t *testing.T, s setup) *upgrade {
	t.Helper()
	u := &upgrade{released: releasedBinary(t), today: harness.Binary(t), events: new(caseEvents)}
	s.binary, s.webhook, s.load.FormatOne = u.released, u.events.intercept, true
	u.rig = newRig(t, s)
	u.load.Start()
	return u
}

func (u *upgrade) single() bool { return u.rabbit == nil }

// prepare runs the first half of each case on a node.
func (u *upgrade) prepare(n *node, cases []upgradeCase) {
	for _, c := range cases {
		if !c.clusterOnly || !u.single() {
			u.checks = append(u.checks, namedCheck{c.name, c.prepare(caseEnv{u.t, n.Node, u, c.name})})
		}
	}
}

// finish runs the second half of each prepared case on a node, and then gives the load's record to the checker.
func (u *upgrade) finish(n *node) record.Report {
	u.t.Helper()
	u.awaitService()
	u.events.accepting.Store(true)
	for _, c := range u.checks {
		u.t.Run(c.name, func(t *testing.T) { c.check(caseEnv{t, n.For(t), u, c.name}) })
	}
	if u.t.Failed() {
		u.t.FailNow() // the checker would wait for the tasks that a failed case left
	}
	report := u.verify()
	for _, n := range u.nodes {
		u.wantNothingInvalid(n)
	}
	if !u.single() {
		if invalid := u.waiting("invalid"); invalid > 0 {
			u.t.Errorf("%d messages were moved to the invalid queue", invalid)
		}
	}
	return report
}

// stop ends a node in good order, and returns what starts today's binary in its place.
func (u *upgrade) stop(n *node) (startToday func()) {
	u.t.Helper()
	u.wantNothingInvalid(n)
	begin, end := u.rec.Now(), u.outage(n.door.Name)
	n.Stop()
	return func() {
		n.Binary = u.today
		n.Restart()
		end()
		if u.single() {
			u.lost(record.Loss{Of: record.History, Begin: begin})
		}
	}
}

// replace upgrades one node.
func (u *upgrade) replace(n *node) {
	u.t.Helper()
	u.stop(n)()
}

// wantNothingInvalid fails if the node has met a message that it could not read.
// Repair from history would hide that from clients.
func (u *upgrade) wantNothingInvalid(n *node) {
	u.t.Helper()
	for line := range strings.Lines(string(n.Get("/metrics").Want(http.StatusOK).Body)) {
		if strings.HasPrefix(line, "thump_invalid_messages_total") && !strings.HasSuffix(line, " 0\n") {
			u.t.Errorf("%s has %s", n.door.Name, line)
		}
	}
}

func (u *upgrade) withChannel(use func(*amqp.Channel)) {
	u.t.Helper()
	conn, err := amqp.Dial(u.rabbit.URL)
	testenv.Require(u.t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	testenv.Require(u.t, err)
	use(channel)
}

// waiting returns how many messages in one of the namespace's queues no consumer has.
func (u *upgrade) waiting(queue string) (messages int) {
	u.t.Helper()
	u.withChannel(func(channel *amqp.Channel) {
		state, err := channel.QueueDeclarePassive(u.namespace+"."+queue, true, false, false, false, nil)
		testenv.Require(u.t, err)
		messages = state.Messages
	})
	return messages
}

// enqueue publishes as a backend does, and returns once RabbitMQ has confirmed every message.
func (u *upgrade) enqueue(routingKey string, messages ...amqp.Publishing) {
	u.t.Helper()
	u.withChannel(func(channel *amqp.Channel) {
		testenv.Require(u.t, channel.Confirm(false))
		confirmations := channel.NotifyPublish(make(chan amqp.Confirmation, len(messages)))
		for _, message := range messages {
			testenv.Require(u.t, channel.PublishWithContext(u.t.Context(), u.namespace, routingKey, false, false, message))
		}
		for range messages {
			if !(<-confirmations).Ack {
				u.t.Fatalf("RabbitMQ refused a %s", routingKey)
			}
		}
	})
}

// caseEvents takes the webhook calls about the cases' tasks, which the load's record does not know.
// It refuses them until the upgrade is over.
type caseEvents struct {
	accepting         atomic.Bool
	refused, accepted sync.Map // of "type id"
}

func (e *caseEvents) intercept(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		var event struct {
			Type string
			Data struct{ ID string }
		}
		err := json.NewDecoder(io.TeeReader(r.Body, &body)).Decode(&event)
		switch key := event.Type + " " + event.Data.ID; {
		case err != nil || !strings.HasPrefix(event.Data.ID, casePrefix):
			r.Body = io.NopCloser(&body)
			next.ServeHTTP(w, r)
		case e.accepting.Load():
			e.accepted.Store(key, true)
		default:
			e.refused.Store(key, true)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}
