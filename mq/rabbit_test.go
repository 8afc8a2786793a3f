package mq_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/mq"
)

func TestReconnectingRedoesAllSetUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	link := r.newLink()
	b := r.dialAt(link.url)
	bus, received, bound := joinBus(b)
	topic, messages := b.Topic("events"), openOrdered(t, b)
	q, attempts := openQueue(t, b, mq.QueueConfig{RetryInterval: 20 * time.Millisecond, Handle: failUnless("last")})
	next(t, bound)

	link.cut()
	eventually(t, "the loss to be logged", func() bool { return strings.Contains(r.log.String(), "rabbitmq is down") })
	if err := bus.Publish(t.Context(), nil); err == nil || b.Ready() == nil {
		t.Errorf("with the link cut Publish returned %v, and Ready %v", err, b.Ready())
	}
	// RabbitMQ comes back as if it had lost its data.
	r.deleteQueues("jobs", "jobs_delay_20", "jobs_requeue_20", "jobs_interval", "mail", "mail_expired", "invalid")
	for _, exchange := range []string{r.namespace, r.name("broadcast"), r.name("events"), r.name("jobs_retry")} {
		r.do(func(ch *amqp.Channel) error { return ch.ExchangeDelete(exchange, false, false) })
	}
	link.mend()
	next(t, bound)
	awaitUp(t, b)

	must(t, bus.Publish(t.Context(), []byte("again")))
	if got := next(t, received); got != "again" {
		t.Errorf("the bus brought %q", got)
	}
	must(t, topic.Publish(t.Context(), mq.Event{Key: "key"}))
	r.publish(r.namespace, "a", numbered(0, 1)...)
	expectNumbered(t, messages, 0, 1)
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("job"), Delay: 20 * time.Millisecond, MaxRetries: 1}))
	expectJob(t, attempts, "job", 0)
	expectJob(t, attempts, "job", 1)
	r.expectInvalid("job", "gave up")

	r.expectLog("rabbitmq is back")
}

func TestLostConnectionEndsTheHandlerAndReturnsItsJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	link, ended := r.newLink(), make(chan bool, 1)
	q, attempts := openQueue(t, r.dialAt(link.url), mq.QueueConfig{Handle: func(ctx context.Context, d mq.Delivery) error {
		if !d.Redelivered {
			<-ctx.Done()
			ended <- true
		}
		return ctx.Err()
	}})
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("job")}))
	expectJob(t, attempts, "job", 0)
	link.cut()
	next(t, ended)
	link.mend()
	expectJob(t, attempts, "job", 0)
}

func TestURLsAreTriedInTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first, second := r.newLink(), r.newLink()
	first.cut()
	_, _, bound := joinBus(r.dialAt(first.url, second.url))
	next(t, bound)
	first.mend()
	second.cut()
	next(t, bound)
}

func TestBusBringsWhatOtherProgramsPublish(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, received, bound := joinBus(r.dial())
	next(t, bound)
	r.publish(r.name("broadcast"), "any key", amqp.Publishing{MessageId: "id:", Body: []byte("body")})
	if got := next(t, received); got != "id:body" {
		t.Errorf("got %q", got)
	}
}

func TestTopicReachesTheQueuesBoundToIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	topic := r.dial().Topic("events")
	must(t, topic.Publish(t.Context(), mq.Event{Key: "task.dead", ID: "before anyone listened"}))
	r.do(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(r.name("mine"), false, true, true, false, nil)
		must(t, err)
		return ch.QueueBind(r.name("mine"), "task.*", r.name("events"), false, nil)
	})
	if err := topic.Publish(t.Context(), mq.Event{Key: "task." + strings.Repeat("x", 251)}); err == nil {
		t.Error("a key of 256 bytes was accepted")
	}
	must(t, topic.Publish(t.Context(), mq.Event{Key: "user.online"}, mq.Event{Key: "task.dead", ID: "id", Body: []byte("{}")}))
	if d := r.take("mine"); d.MessageId != "id" || d.RoutingKey != "task.dead" || string(d.Body) != "{}" || d.DeliveryMode != amqp.Persistent {
		t.Errorf("got %+v", d)
	}
}

func TestDialExplainsABadConfigWithoutQuotingIt(t *testing.T) {
	const good = "amqp://user:hunter2@127.0.0.1/"
	for _, c := range []struct {
		cfg  mq.Config
		want string
	}{
		{mq.Config{}, "no AMQP URL"},
		{mq.Config{URLs: []string{good, "user:hunter2@127.0.0.1"}}, "URL 2 of 2 must start with amqp://"},
		{mq.Config{URLs: []string{"amqp://user:12/hunter2@127.0.0.1"}}, "percent-encode"},
		{mq.Config{URLs: []string{"amqp://user:hunter2%@127.0.0.1"}}, "malformed"},
		{mq.Config{URLs: []string{good}, Namespace: "amq"}, "reserves"},
		{mq.Config{URLs: []string{good}, Namespace: strings.Repeat("n", 129)}, "the limit is 128"},
	} {
		if _, err := mq.Dial(c.cfg); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q", c.cfg, err, c.want)
		}
	}
}

// bindQueue binds a queue of another program to an exchange.
func (r *rig) bindQueue(queue, exchange string, args amqp.Table) {
	r.do(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(r.name(queue), false, true, true, false, args)
		must(r.t, err)
		return ch.QueueBind(r.name(queue), "#", r.name(exchange), false, nil)
	})
}

var holdsOne = amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}

func TestFullQueueOnTheBusFailsNoPublish(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bus, received, bound := joinBus(r.dial())
	next(t, bound)
	r.bindQueue("full", "broadcast", holdsOne)
	for range 3 {
		must(t, bus.Publish(t.Context(), nil))
		next(t, received)
	}
	r.expectLog("refused messages\" to=" + r.name("broadcast"))
}

func TestFullQueueOnATopicIsReportedAndCostsNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	topic := r.dial().Topic("events")
	must(t, topic.Publish(t.Context()))
	r.bindQueue("full", "events", holdsOne)
	r.bindQueue("healthy", "events", nil)
	err := topic.Publish(t.Context(), make([]mq.Event, 3)...)
	if refused, ok := errors.AsType[*mq.RefusedError](err); !ok || !slices.Equal(refused.Indexes, []int{1, 2}) {
		t.Errorf("got %v, want the last two refused", err)
	}
	r.awaitCount("healthy", 3)
}

func TestLostConfirmIsNoRefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	topic := r.dial().Topic("events")
	must(t, topic.Publish(t.Context()))
	// RabbitMQ closes the channel at a message for an exchange that is gone.
	r.do(func(ch *amqp.Channel) error { return ch.ExchangeDelete(r.name("events"), false, false) })
	err := topic.Publish(t.Context(), mq.Event{})
	if _, refused := errors.AsType[*mq.RefusedError](err); err == nil || refused {
		t.Errorf("got %v", err)
	}
}
