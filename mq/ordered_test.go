package mq_test

import (
	"context"
	"reflect"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/mq"
)

// openOrdered opens the ordered queue "mail" and reports each message. It refuses those that say "bad".
func openOrdered(t *testing.T, b *mq.Broker) <-chan mq.Message {
	t.Helper()
	messages := make(chan mq.Message, 2000)
	b.OrderedQueue("mail", mq.OrderedQueueConfig{Keys: []string{"a", "b"}, Handle: func(_ context.Context, batch []mq.Message) []error {
		results := make([]error, len(batch))
		for i, message := range batch {
			if string(message.Body) == "bad" {
				results[i] = errFailed
			} else {
				messages <- message
			}
		}
		return results
	}})
	awaitUp(t, b)
	return messages
}

// openStuck opens the ordered queue "mail" with a handler that never finishes, and signals each call.
func openStuck(t *testing.T, b *mq.Broker) <-chan bool {
	t.Helper()
	stuck := make(chan bool, 100)
	b.OrderedQueue("mail", mq.OrderedQueueConfig{Keys: []string{"a", "b"}, Handle: func(ctx context.Context, _ []mq.Message) []error {
		stuck <- true
		<-ctx.Done()
		return nil
	}})
	awaitUp(t, b)
	return stuck
}

// declareOrdered leaves the ordered queue "mail" in RabbitMQ, with no process up.
func (r *rig) declareOrdered() {
	b := r.dial()
	openOrdered(r.t, b)
	must(r.t, b.Close())
}

// numbered returns the messages from up to, not including, to.
func numbered(from, to int) (messages []amqp.Publishing) {
	for i := from; i < to; i++ {
		messages = append(messages, amqp.Publishing{Body: []byte(strconv.Itoa(i))})
	}
	return messages
}

func expectNumbered(t *testing.T, messages <-chan mq.Message, from, to int) {
	t.Helper()
	for i := from; i < to; i++ {
		if message := next(t, messages); string(message.Body) != strconv.Itoa(i) {
			t.Fatalf("got message %q, want %d", message.Body, i)
		}
	}
}

func TestOrderedQueueGoesToOneProcessInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	active, standby := openOrdered(t, r.dial()), openOrdered(t, r.dial())
	r.publish(r.namespace, "a", numbered(0, 500)...)
	r.publish(r.namespace, "other", amqp.Publishing{Body: []byte("not for this queue")})
	r.publish(r.namespace, "b", numbered(500, 1000)...)
	expectNumbered(t, active, 0, 1000)
	if len(standby) > 0 {
		t.Errorf("the second process got %d messages", len(standby))
	}
}

func TestMessageHasTheMessagesProperties(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	messages, sent := openOrdered(t, r.dial()), time.Unix(1_800_000_000, 0)
	r.publish(r.namespace, "b", amqp.Publishing{Body: []byte("hi"), MessageId: "id", Priority: 3, Expiration: "600000", Timestamp: sent})
	want := mq.Message{Key: "b", ID: "id", Body: []byte("hi"), Priority: 3, Expiration: 10 * time.Minute, Timestamp: sent}
	got := next(t, messages)
	want.QueuedAfter = got.QueuedAfter // which is set if the reader had to wait
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOrderedQueueIsHandedOverInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.dial()
	stuck := openStuck(t, first)
	messages := openOrdered(t, r.dial())
	r.publish(r.namespace, "a", numbered(0, 600)...)
	next(t, stuck)
	must(t, first.Close())
	r.publish(r.namespace, "a", numbered(600, 700)...)
	expectNumbered(t, messages, 0, 700)
}

func TestRefusedMessageHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	messages := openOrdered(t, r.dial())
	r.publish(r.namespace, "b", append([]amqp.Publishing{{Body: []byte("bad"), Expiration: "600000"}}, numbered(0, 3)...)...)
	expectNumbered(t, messages, 0, 3)
	d := r.expectInvalid("bad", "no luck")
	if d.Expiration != "" || d.Headers["x-thump-expiration"] != "600000" || d.Headers["x-thump-routing-key"] != "b" {
		t.Errorf("the copy has expiration %q and headers %v", d.Expiration, d.Headers)
	}
}

func TestMessageThatPanicsIsSetAsideAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.declareOrdered()
	// What has expired is fetched, so these come as one batch.
	batch := numbered(0, 3)
	for i := range batch {
		batch[i].Expiration = "0"
	}
	r.publish(r.namespace, "a", batch...)
	r.awaitCount("mail_expired", 3)

	handled := make(chan mq.Message, 10)
	r.dial().OrderedQueue("mail", mq.OrderedQueueConfig{Keys: []string{"a"}, Handle: func(_ context.Context, batch []mq.Message) []error {
		if string(batch[0].Body) == "0" {
			panic("out of cheese")
		}
		for _, message := range batch {
			handled <- message
		}
		return nil
	}})
	r.expectInvalid("0", "out of cheese")
	if r.count("invalid") > 0 {
		t.Fatal("other messages of the batch were set aside too")
	}
	expectNumbered(t, handled, 1, 3)
}

func TestMessageThatExpiresWithNoProcessUpIsNotLost(t *testing.T) {
	t.Parallel()
	for name, behind := range map[string]int{"alone": 0, "before others": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.declareOrdered()
			r.publish(r.namespace, "b", amqp.Publishing{Body: []byte("expired"), Expiration: "0", Priority: 2})
			r.publish(r.namespace, "a", numbered(0, behind)...)
			r.awaitCount("mail_expired", 1)

			messages := openOrdered(t, r.dial())
			want := mq.Message{Key: "b", Body: []byte("expired"), Priority: 2, Expired: true}
			got := next(t, messages)
			want.Headers = got.Headers // RabbitMQ's x-death
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
			r.publish(r.namespace, "a", numbered(behind, behind+1)...)
			expectNumbered(t, messages, 0, behind+1)
		})
	}
}

func TestExpirationIsOverOnceItHasPassedSinceTheMessageExpired(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	messages := openOrdered(t, r.dial())
	// As RabbitMQ leaves a message that expired an hour ago.
	death := amqp.Table{"queue": r.name("mail"), "time": time.Now().Add(-time.Hour), "original-expiration": "600000"}
	r.publish("", r.name("mail_expired"), amqp.Publishing{Headers: amqp.Table{"x-death": []any{death}}})
	if got := next(t, messages); !got.Expired || got.Expiration != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestHugeInvalidMessageIsCut(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dial()
	b.OrderedQueue("mail", mq.OrderedQueueConfig{Keys: []string{"a"}, Handle: func(context.Context, []mq.Message) []error { return []error{errFailed} }})
	awaitUp(t, b)
	r.publish(r.namespace, "a", amqp.Publishing{Body: make([]byte, 9<<20)})
	if d := r.take("invalid"); len(d.Body) != 8<<20 || d.Headers["x-thump-size"] != int64(9<<20) {
		t.Errorf("the copy has %d bytes and the headers %v", len(d.Body), d.Headers)
	}
}
