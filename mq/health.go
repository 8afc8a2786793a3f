package mq

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/thump/thump/internal/run"
)

// errConnecting is the state of what has not been set up yet, and has not failed either.
var errConnecting = errors.New("still connecting to RabbitMQ")

// health knows what is wrong with the connections and with each endpoint. A queue has an
// outage of its own in the log. All else shares that of the broker.
type health struct {
	log    *slog.Logger
	broker run.Outage

	mu         sync.Mutex
	conditions []*condition  // the connections come first, since their failure explains the rest
	changed    chan struct{} // closed and replaced at each change
}

// A condition is the state of one thing that can fail: a connection or an endpoint.
type condition struct {
	essential bool   // the broker is not ready while this has failed
	queue     string // the name of the work queue or ordered queue, if it is one

	health *health
	outage *run.Outage // only a queue has one
	// These are guarded by health.mu.
	err   error
	tried bool // err has been set at least once
}

func newHealth(log *slog.Logger) *health {
	return &health{
		log: log, changed: make(chan struct{}),
		broker: run.Outage{Log: log, Down: "rabbitmq is down", Back: "rabbitmq is back", Permanent: isPermanent},
	}
}

func (h *health) add(c condition) *condition {
	c.health, c.err = h, errConnecting
	if c.queue != "" {
		c.outage = &run.Outage{
			Log: h.log.With("queue", c.queue), Permanent: isPermanent,
			Down: "a queue in rabbitmq is out of reach", Back: "a queue in rabbitmq is in reach again",
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.conditions = append(h.conditions, &c)
	return &c
}

func (h *health) ready() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return worst(h.whereLocked(func(c *condition) bool { return c.essential || !c.tried }))
}

func (h *health) queuesDown() (names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conditions {
		if c.queue != "" && c.tried && c.err != nil {
			names = append(names, c.queue)
		}
	}
	return names
}

func (h *health) whereLocked(match func(*condition) bool) []*condition {
	return slices.DeleteFunc(slices.Clone(h.conditions), func(c *condition) bool { return !match(c) })
}

// check returns the most telling error of the conditions, and a channel that is closed at the next change of any condition.
func (h *health) check(conditions ...*condition) (changed <-chan struct{}, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed, worst(conditions)
}

// worst returns the first failure, or else errConnecting if any condition is being set up.
func worst(conditions []*condition) (err error) {
	for _, c := range conditions {
		if failed(c.err) {
			return c.err
		}
		if c.err != nil {
			err = c.err
		}
	}
	return err
}

func failed(err error) bool { return err != nil && !errors.Is(err, errConnecting) }

func (c *condition) set(err error) {
	h := c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	c.err, c.tried = err, true
	close(h.changed)
	h.changed = make(chan struct{})

	switch {
	case c.queue != "":
		// An outage of the broker explains every queue's failure.
		if err == nil || failed(err) && !h.broker.Ongoing() {
			c.outage.Note(err)
		}
	case failed(err):
		h.broker.Note(err)
	case worst(h.whereLocked(func(c *condition) bool { return c.queue == "" })) == nil:
		h.broker.Note(nil)
	}
}

// isPermanent tells the failures that waiting will not fix.
func isPermanent(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return true
	}
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && (refusal.Code == amqp.AccessRefused || refusal.Code == amqp.NotAllowed || refusal.Code == amqp.PreconditionFailed)
}
