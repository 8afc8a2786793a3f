package relay

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/thump/thump/internal/push"
)

// Two releases share a bus during an upgrade, so these bytes must keep their meaning.
const released = "\x00thump\x01" + "\x01" + "\x00\x00\x00\x00\x00\x00\x00\x02" + "\x00\x00\x00\x00\x00\x00\x00\x03" +
	"\x00\x00\x00\x00\x00\x00\x00\x04" + "\x00\x01" + "\x00\x00\x00\x02" + "a" + "{}"

func read(envelope []byte) (messages []Message, err error) {
	err = unpack(envelope, func(m Message) { messages = append(messages, m) })
	return messages, err
}

func TestTheReleasedFormatReadsAndANewerOneIsRefused(t *testing.T) {
	want := []Message{{Push, "a", push.Entry{Position: push.Position{Seq: 2, Tag: 3}, Prev: 4, Body: []byte("{}")}}}
	if got, err := read([]byte(released)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := read([]byte(strings.Replace(released, "p\x01", "p\x02", 1))); got != nil || err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMessagesArePackedInOrderUpToTheLimit(t *testing.T) {
	var sent, got []Message
	for i := range 10 {
		sent = append(sent, Message{Task, "t", push.Entry{Prev: uint64(i), Body: make([]byte, 256<<10)}})
	}
	envelopes := pack(sent)
	for _, envelope := range envelopes {
		messages, err := read(envelope)
		if got = append(got, messages...); err != nil || len(envelope) > maxEnvelope {
			t.Fatalf("%d bytes, %v", len(envelope), err)
		}
	}
	if len(envelopes) != 4 || !reflect.DeepEqual(got, sent) {
		t.Fatalf("%d envelopes gave %d messages", len(envelopes), len(got))
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte(released))
	f.Add([]byte(released[:len(released)-1]))
	f.Fuzz(func(t *testing.T, body []byte) {
		if !isEnvelope(body) || len(body) > maxEnvelope {
			return
		}
		if messages, err := read(body); err == nil && len(messages) > 0 && !bytes.Equal(pack(messages)[0], body) {
			t.Fatalf("%q does not pack to itself", body)
		}
	})
}
