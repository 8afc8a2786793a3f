//go:build long

package mq_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thump/thump/mq"
)

// These tests sit through a timer, repeat a restart, or need RabbitMQ to keep pace.

func TestQuorumQueueIsHandedOverInOrderHoweverOften(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i := range 22 { // RabbitMQ 4's default limit is 20
		b := r.dialReplicating()
		stuck := openStuck(t, b)
		if i == 0 {
			r.publish(r.namespace, "a", numbered(0, 300)...)
		}
		next(t, stuck)
		must(t, b.Close())
	}
	r.awaitCount("mail_quorum", 300)
	messages := openOrdered(t, r.dialReplicating())
	for i := range 300 {
		if message := next(t, messages); string(message.Body) != strconv.Itoa(i) || message.Expired {
			t.Fatalf("message %d came as %+v", i, message)
		}
	}
}

func TestMessageThatExpiresInABacklogIsNotOvertaken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dialReplicating()
	openOrdered(t, b)
	must(t, b.Close())
	sent := numbered(0, 2000)
	for i := 5; i < len(sent); i += 10 {
		sent[i].Expiration = "1"
	}
	r.publish(r.namespace, "a", sent...)

	messages, newest := openOrdered(t, r.dialReplicating()), -1
	for range sent {
		message := next(t, messages)
		number, err := strconv.Atoi(string(message.Body))
		must(t, err)
		if number < newest {
			t.Fatalf("message %d came after %d", number, newest)
		}
		if !message.Expired {
			newest = number
		}
	}
}

func TestSilentLinkMakesNoSpare(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const passiveDeclareOK = "\x00\x32\x00\x0b"
	var held sync.Once
	link := r.newLinkWith(func(near, far net.Conn) {
		for data := make([]byte, 4096); ; {
			n, err := far.Read(data)
			if err != nil {
				return
			}
			if bytes.Contains(data[:n], []byte(passiveDeclareOK)) {
				held.Do(func() { time.Sleep(3 * time.Second) }) // longer than a queue may take to answer
			}
			_, _ = near.Write(data[:n])
		}
	})
	openQueue(t, r.dialWith(mq.Config{URLs: []string{link.url}, Replicate: true}), mq.QueueConfig{})
	if r.count("jobs_spare1") >= 0 || strings.Contains(r.log.String(), "out of reach") {
		t.Error("a slow link was taken for a queue that is down")
	}
}

func TestConsumerThatIsDroppedWithoutNoticeStartsAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	link := r.newLinkWith(func(near, far net.Conn) {
		const basicCancel = "\x00\x3c\x00\x1e"
		for {
			var frame bytes.Buffer
			if _, err := io.CopyN(&frame, far, 7); err != nil {
				return
			}
			_, _ = io.CopyN(&frame, far, int64(binary.BigEndian.Uint32(frame.Bytes()[3:]))+1)
			if !strings.HasPrefix(frame.String()[7:], basicCancel) {
				_, _ = frame.WriteTo(near)
			}
		}
	})
	b := r.dialAt(link.url)
	_, _, bound := joinBus(b)
	q, attempts := openQueue(t, b, mq.QueueConfig{})
	r.deleteQueues("jobs")
	eventually(t, "a Put to succeed", func() bool { return q.Put(t.Context(), mq.Job{Body: []byte("job")}) == nil })
	expectJob(t, attempts, "job", 0)
	r.expectLog("without notice")
	if len(bound) != 1 {
		t.Errorf("the bus, whose consumer was sound, was joined %d times", len(bound))
	}
}
