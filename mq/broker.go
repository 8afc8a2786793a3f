package mq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/thump/thump/internal/run"
)

const (
	maxNamespace = 128             // bytes; leaves room in AMQP's 255 for the rest of a name
	closeGrace   = 3 * time.Second // how long Close waits for handlers
)

var (
	errClosed = errors.New("the broker is closed")
	errStuck  = fmt.Errorf("a handler was still running %s after its context ended", closeGrace)
)

// Config says where RabbitMQ is.
type Config struct {
	// URLs are amqp:// or amqps:// URLs of one RabbitMQ cluster, tried in turn.
	// A query may set cacertfile, certfile, keyfile, server_name_indication,
	// auth_mechanism, heartbeat (5 s) and connection_timeout (3000 ms).
	URLs []string
	// Namespace starts the name of every exchange and queue. The default is "thump".
	Namespace string
	// Replicate lets both kinds of queue outlive any one node of a RabbitMQ cluster
	// of three or more. See [Broker.Queue] and [Broker.OrderedQueue] for how.
	Replicate bool
	// StartAfter, unless it is nil, holds the broker back until it is closed. Meanwhile the broker only
	// connects: it declares and consumes nothing, publishing waits, and Ready is about the connection alone.
	StartAfter <-chan struct{}
	// Logger gets a line when RabbitMQ or a queue goes, and one when it returns. The default is slog's.
	Logger *slog.Logger
}

// A Broker is RabbitMQ, or an equivalent in this process. Its methods, and those of all
// that it opens, are safe from any goroutine.
type Broker struct {
	driver Driver
	log    *slog.Logger
	close  func() error
}

// A Driver is what a Broker runs on: RabbitMQ, memory, or a test's stand-in that adds faults.
// Each method does what the Broker's of that name promises. Configs arrive with their defaults filled in.
type Driver interface {
	Bus(BusConfig) Sender[[]byte]
	BusPublisher() Sender[[]byte]
	Queue(name string, cfg QueueConfig) Sender[Job]
	OrderedQueue(name string, cfg OrderedQueueConfig) Sender[Message]
	Topic(name string) Sender[Event]
	Ready() error
	QueuesDown() []string
	Close() error
}

// A Sender hands items to a driver, and returns nil once that has taken them all.
type Sender[T any] func(ctx context.Context, items ...T) error

// Dial returns at once and connects in the background, again and again until
// Close. Its error is only for a bad Config, and never quotes a URL.
func Dial(cfg Config) (*Broker, error) {
	addresses, err := parseAddresses(cfg.URLs)
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(cfg.Namespace, "thump")
	if len(namespace) > maxNamespace {
		return nil, fmt.Errorf("the namespace has %d bytes; the limit is %d", len(namespace), maxNamespace)
	}
	if strings.HasPrefix(namespace+".", "amq.") {
		return nil, fmt.Errorf("RabbitMQ reserves the namespace %q; choose another", namespace)
	}
	log := cmp.Or(cfg.Logger, slog.Default())
	return Open(startRabbit(addresses, namespace, cfg.Replicate, cfg.StartAfter, log), log), nil
}

// InProcess returns a Broker that lives in this process's memory. Its ordered
// queues never get a message, and its events and invalid jobs go nowhere.
func InProcess() *Broker {
	return Open(newMemory(), slog.Default())
}

// Open returns a Broker on any driver. A handler that panics is reported to log.
func Open(d Driver, log *slog.Logger) *Broker {
	return &Broker{driver: d, log: log, close: sync.OnceValue(d.Close)}
}

// Ready is nil while the broker is connected, takes messages and has its bus. Otherwise it says why
// not. A queue only has to have been tried once, so one whose node of RabbitMQ is down does not fail it.
func (b *Broker) Ready() error { return b.driver.Ready() }

// QueuesDown names the queues of either kind that this process has tried and cannot use now.
func (b *Broker) QueuesDown() []string { return b.driver.QueuesDown() }

// Close ends the handlers' contexts, waits for them and disconnects. It takes a
// few seconds at worst, and returns an error if a handler is still running then.
func (b *Broker) Close() error { return b.close() }

// recoverPanic calls a handler and turns its panic into an error that wraps ErrInvalid.
// A message that crashed the process would be redelivered, and crash the next one.
func (b *Broker) recoverPanic(name string, handle func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			b.log.Error("a handler panicked", "queue", name, "panic", value, "stack", string(debug.Stack()))
			err = fmt.Errorf("%w: the handler panicked: %v", ErrInvalid, value)
		}
	}()
	return handle()
}

// stopWithin stops a group, and reports whether all its goroutines ended within the timeout.
func stopWithin(g *run.Group, timeout time.Duration) bool {
	ended := make(chan struct{})
	go func() {
		g.Stop()
		close(ended)
	}()
	select {
	case <-ended:
		return true
	case <-time.After(timeout):
		return false
	}
}
