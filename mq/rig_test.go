package mq_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/mq"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// patience bounds every wait. Only a failing test waits that long.
const patience = time.Minute

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("timed out waiting for a %T", value)
	}
	return value
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func awaitUp(t *testing.T, b *mq.Broker) {
	t.Helper()
	eventually(t, "the broker to be up", func() bool { return b.Ready() == nil && b.QueuesDown() == nil })
}

// An attempt is a delivery and when it came.
type attempt struct {
	mq.Delivery
	at time.Time
}

// openQueue opens the queue "jobs", and reports each attempt before cfg.Handle, if any, answers it.
func openQueue(t *testing.T, b *mq.Broker, cfg mq.QueueConfig) (*mq.Queue, <-chan attempt) {
	t.Helper()
	attempts, handle := make(chan attempt, 1000), cfg.Handle
	cfg.Handle = func(ctx context.Context, d mq.Delivery) error {
		attempts <- attempt{d, time.Now()}
		if handle == nil {
			return nil
		}
		return handle(ctx, d)
	}
	q := b.Queue("jobs", cfg)
	awaitUp(t, b)
	return q, attempts
}

func expectJob(t *testing.T, attempts <-chan attempt, body string, retries int) attempt {
	t.Helper()
	a := next(t, attempts)
	if string(a.Body) != body || a.Retries != retries {
		t.Fatalf("got %q after %d retries, want %q after %d", a.Body, a.Retries, body, retries)
	}
	return a
}

// A rig is a namespace of its own on RabbitMQ, and a plain AMQP client that plays other programs.
type rig struct {
	t              *testing.T
	url, namespace string
	conn           *amqp.Connection
	log            testenv.Log
}

func newRig(t *testing.T) *rig {
	t.Helper()
	return newRigAt(t, testenv.AMQP(t), testenv.Namespace(t))
}

func newRigAt(t *testing.T, url, namespace string) *rig {
	t.Helper()
	r := &rig{t: t, url: url, namespace: namespace}
	var err error
	r.conn, err = amqp.Dial(r.url)
	must(t, err)
	t.Cleanup(func() {
		_ = r.conn.Close()
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

func (r *rig) name(suffix string) string { return r.namespace + "." + suffix }

// dial plays one more process.
func (r *rig) dial() *mq.Broker { return r.dialAt(r.url) }

func (r *rig) dialAt(urls ...string) *mq.Broker {
	r.t.Helper()
	return r.dialWith(mq.Config{URLs: urls})
}

func (r *rig) dialReplicating() *mq.Broker {
	return r.dialWith(mq.Config{URLs: []string{r.url}, Replicate: true})
}

func (r *rig) dialWith(cfg mq.Config) *mq.Broker {
	r.t.Helper()
	for i, url := range cfg.URLs {
		if !strings.Contains(url, "?") {
			cfg.URLs[i] += "?connection_timeout=60000&heartbeat=60" // so that a slow machine is no outage
		}
	}
	cfg.Namespace, cfg.Logger = r.namespace, slog.New(slog.NewTextHandler(&r.log, nil))
	b, err := mq.Dial(cfg)
	must(r.t, err)
	r.t.Cleanup(func() {
		if err := b.Close(); err != nil {
			r.t.Error(err)
		}
	})
	return b
}

func (r *rig) try(use func(*amqp.Channel) error) error {
	ch, err := r.conn.Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	return use(ch)
}

func (r *rig) do(use func(*amqp.Channel) error) {
	r.t.Helper()
	must(r.t, r.try(use))
}

func (r *rig) publish(exchange, key string, messages ...amqp.Publishing) {
	r.t.Helper()
	r.do(func(ch *amqp.Channel) error {
		must(r.t, ch.Confirm(false))
		confirms := make([]*amqp.DeferredConfirmation, len(messages))
		for i, message := range messages {
			var err error
			confirms[i], err = ch.PublishWithDeferredConfirm(exchange, key, false, false, message)
			must(r.t, err)
		}
		for _, confirm := range confirms {
			if !confirm.Wait() {
				r.t.Fatalf("RabbitMQ refused a message for %q with key %q", exchange, key)
			}
		}
		return nil
	})
}

// take waits for a message in a queue, and removes it.
func (r *rig) take(queue string) (d amqp.Delivery) {
	r.t.Helper()
	r.do(func(ch *amqp.Channel) (err error) {
		eventually(r.t, "a message in "+queue, func() (found bool) {
			d, found, err = ch.Get(r.name(queue), true)
			return found || err != nil
		})
		return err
	})
	return d
}

// count returns how many messages are ready in a queue, or -1 if there is no such queue.
func (r *rig) count(queue string) int {
	var state amqp.Queue
	if r.try(func(ch *amqp.Channel) (err error) {
		state, err = ch.QueueDeclarePassive(r.name(queue), true, false, false, false, nil)
		return err
	}) != nil {
		return -1
	}
	return state.Messages
}

func (r *rig) awaitCount(queue string, want int) {
	r.t.Helper()
	eventually(r.t, "the length of "+queue, func() bool { return r.count(queue) == want })
}

func (r *rig) deleteQueues(queues ...string) {
	r.t.Helper()
	for _, queue := range queues {
		r.do(func(ch *amqp.Channel) error {
			_, err := ch.QueueDelete(r.name(queue), false, false, false)
			return err
		})
	}
}

// expectInvalid takes the next message from the invalid queue.
func (r *rig) expectInvalid(body, reason string) amqp.Delivery {
	r.t.Helper()
	d := r.take("invalid")
	if got, _ := d.Headers["x-thump-error"].(string); string(d.Body) != body || !strings.Contains(got, reason) {
		r.t.Fatalf("%q is invalid because %q, want %q because %q", d.Body, got, body, reason)
	}
	return d
}

// A link is a way to RabbitMQ that a test can cut and mend.
type link struct {
	t             *testing.T
	url, from, to string
	cut           func()
	answer        func(near, far net.Conn) // carries what RabbitMQ sends
}

func (r *rig) newLink() *link {
	return r.newLinkWith(func(near, far net.Conn) { _, _ = io.Copy(near, far) })
}

func (r *rig) newLinkWith(answer func(near, far net.Conn)) *link {
	uri, err := amqp.ParseURI(r.url)
	must(r.t, err)
	from, err := testenv.FreeAddr()
	must(r.t, err)
	l := &link{t: r.t, answer: answer, from: from, to: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))}
	address := netip.MustParseAddrPort(from)
	uri.Host, uri.Port = address.Addr().String(), int(address.Port())
	l.url = uri.String()
	l.mend()
	r.t.Cleanup(func() { l.cut() })
	return l
}

func (l *link) mend() {
	listener, err := net.Listen("tcp", l.from)
	must(l.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	l.cut = func() {
		cancel()
		_ = listener.Close()
		running.Wait()
	}
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", l.to)
			if err != nil {
				_ = near.Close()
				continue
			}
			drop := func() { _, _ = near.Close(), far.Close() }
			context.AfterFunc(ctx, drop)
			running.Go(func() { l.answer(near, far); drop() })
			running.Go(func() { _, _ = io.Copy(far, near); drop() })
		}
	})
}

func (r *rig) expectLog(text string) {
	r.t.Helper()
	if !strings.Contains(r.log.String(), text) {
		r.t.Errorf("the log lacks %q", text)
	}
}

func (r *rig) expectNoOutage() {
	r.t.Helper()
	if strings.Contains(r.log.String(), "rabbitmq is down") {
		r.t.Error("the process lost RabbitMQ")
	}
}
