package mq_test

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/mq"
)

// hardMessages is how many messages testdata/publish.py sends.
const hardMessages = 6

func (r *rig) publishWithPyAMQP(args ...string) {
	r.t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import amqp").Run() != nil {
			continue
		}
		if output, err := exec.Command(python, append([]string{"testdata/publish.py", r.url}, args...)...).CombinedOutput(); err != nil {
			r.t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	testenv.Require(r.t, fmt.Errorf("py-amqp is %w", testenv.ErrNotInstalled))
}

func TestAnyHeadersReachAnOrderedQueue(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	messages := openOrdered(t, r.dial())
	r.publishWithPyAMQP(r.namespace, "a")
	r.publish(r.namespace, "a", numbered(hardMessages, hardMessages+1)...)
	expectNumbered(t, messages, 0, hardMessages+1)
	r.expectNoOutage()
}

func TestAnyHeadersComeOutOfTheExpiredQueue(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.declareOrdered()
	r.publishWithPyAMQP(r.namespace, "b", "0")
	r.awaitCount("mail_expired", hardMessages)
	messages := openOrdered(t, r.dial())
	for i := range hardMessages {
		if message := next(t, messages); string(message.Body) != strconv.Itoa(i) || message.Key != "b" {
			t.Errorf("message %d came as %+v", i, message)
		}
	}
	r.expectNoOutage()
}

func TestAnyHeadersCrossTheBus(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, received, bound := joinBus(r.dial())
	next(t, bound)
	r.publishWithPyAMQP(r.name("broadcast"), "")
	for i := range hardMessages {
		if got := next(t, received); got != strconv.Itoa(i) {
			t.Errorf("message %d came as %q", i, got)
		}
	}
	r.expectNoOutage()
}

func TestJobWithAnyHeadersIsRetriedAndSetAside(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, attempts := openQueue(t, r.dial(), mq.QueueConfig{RetryInterval: 10 * time.Millisecond, Handle: failUnless("last")})
	r.publishWithPyAMQP("", r.name("jobs"))
	r.awaitCount("invalid", hardMessages)
	if len(attempts) != 6*hardMessages {
		t.Errorf("%d jobs had %d attempts, want six each", hardMessages, len(attempts))
	}
	r.expectNoOutage()
}

func TestLostOrderedQueueConnectionDisturbsNothingElse(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	link := r.newLinkWith(func(near, far net.Conn) {
		for data := make([]byte, 4096); ; {
			n, err := far.Read(data)
			if err != nil || bytes.Contains(data[:n], []byte("cuts the connection")) {
				return
			}
			_, _ = near.Write(data[:n])
		}
	})
	b := r.dialAt(link.url)
	bus, received, bound := joinBus(b)
	openOrdered(t, b)
	next(t, bound)
	r.publish(r.namespace, "a", amqp.Publishing{Body: []byte("cuts the connection")})
	eventually(t, "the loss to be logged", func() bool { return strings.Contains(r.log.String(), "rabbitmq is down") })
	for range 20 {
		must(t, bus.Publish(t.Context(), nil))
		next(t, received)
		time.Sleep(20 * time.Millisecond)
	}
	if len(bound) > 0 {
		t.Error("the process had to join the bus again")
	}
}
