package relay

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/mq"
)

// wire returns one message for the target "a", at number 2 with tag 3, after tag 4.
func wire(kind byte, body string) string {
	return string([]byte{kind}) + "\x00\x00\x00\x00\x00\x00\x00\x02" + "\x00\x00\x00\x00\x00\x00\x00\x03" +
		"\x00\x00\x00\x00\x00\x00\x00\x04" + "\x00\x01" + "\x00\x00\x00" + string([]byte{byte(len(body))}) + "a" + body
}

const (
	attemptFields = `"id":"t","revision":5,"event":"e","attempt":6,"data":[ ]}`
	endFields     = `"id":"t","revision":5,"state":"done"}`
)

var pushAndHead = "\x00thump\x01" + wire(1, `"id":"p","event":"e","data":{}}`) + wire(2, "")

// Two releases share a bus during an upgrade, so these bytes must keep their meaning.
var released = pushAndHead + wire(3, `{"type":"task",`+attemptFields) + wire(4, `{"type":"task_end",`+endFields)

func releasedMessages() []Message {
	place := model.Entry{Position: model.Position{Seq: 2, Tag: 3}, Prev: 4}
	entry := place
	entry.Message = model.Message{ID: "p", Event: "e", Data: []byte("{}")}
	return []Message{
		{Kind: Push, Target: "a", Entry: entry},
		{Kind: Head, Target: "a", Entry: place},
		{Kind: Attempt, Target: "a", Entry: place, Attempt: &model.Attempt{TaskRef: model.TaskRef{ID: "t", Revision: 5}, Event: "e", Data: []byte("[ ]"), Number: 6}},
		{Kind: TaskEnd, Target: "a", Entry: place, TaskEnd: &model.TaskEnd{TaskRef: model.TaskRef{ID: "t", Revision: 5}, State: model.Done}},
	}
}

func read(envelope []byte) (messages []Message, err error) {
	err = unpack(envelope, func(m Message) { messages = append(messages, m) })
	return messages, err
}

func TestTheReleasedFormatReadsAndANewerOneIsRefused(t *testing.T) {
	want := releasedMessages()
	// No reader of this format looks at the field "type".
	if got := string(pack(want)[0]); got != pushAndHead+wire(3, "{"+attemptFields)+wire(4, "{"+endFields) {
		t.Errorf("packed %q", got)
	}
	if got, err := read([]byte(released)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := read([]byte(strings.Replace(released, "p\x01", "p\x02", 1))); got != nil || err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWhatALaterReleaseAddsIsSkippedAndADamagedMessageHoldsUpNoOther(t *testing.T) {
	broker := mq.InProcess()
	defer broker.Close()
	var got []string
	r := New(broker, false)
	r.Listen(Receiver{
		Entry:      func(_ model.Target, e model.Entry) { got = append(got, e.ID+string(e.Data)) },
		TaskEnd:    func(_ string, end model.TaskEnd) { got = append(got, end.ID) },
		Unreadable: func(err error) { got = append(got, err.Error()) },
	})
	envelope := "\x00thump\x01" + wire(99, "a new kind") + wire(1, `"id":"p","new":[1],"data":2}`) + wire(1, "{") + wire(4, `{"id":"t","new":1}`)
	if err := r.bus.Publish(t.Context(), []byte(envelope)); err != nil {
		t.Fatal(err)
	}
	if want := []string{"p2", "t", "a bus message of kind 1: a stored message is damaged"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMessagesArePackedInOrderUpToTheLimit(t *testing.T) {
	var sent, got []Message
	for i := range 10 {
		sent = append(sent, Message{Kind: Push, Target: "t", Entry: model.Entry{Prev: uint64(i), Message: model.Message{Data: make([]byte, 256<<10)}}})
	}
	envelopes := pack(sent)
	for _, envelope := range envelopes {
		messages, err := read(envelope)
		got = append(got, messages...)
		if err != nil || len(envelope) > maxEnvelope {
			t.Fatalf("%d bytes, %v", len(envelope), err)
		}
	}
	if len(envelopes) != 4 || !reflect.DeepEqual(got, sent) {
		t.Fatalf("%d envelopes gave %d messages", len(envelopes), len(got))
	}
}

func TestAPushToAListIsCarriedOnceInAnEnvelope(t *testing.T) {
	message := model.Message{ID: "p", Exclude: "c", Data: make([]byte, 256<<10)}
	var sent []Message
	for i := range 1000 {
		sent = append(sent, Message{Kind: Push, Target: model.User(fmt.Sprint(i)), Entry: model.Entry{Prev: uint64(i), Message: message}})
	}
	sent[500] = Message{Kind: Head, Target: "a duplicate"}
	envelopes := pack(sent)
	got, err := read(envelopes[0])
	if err != nil || len(envelopes) != 1 || len(envelopes[0]) > 3*len(message.Data) || len(got) != len(sent) || !reflect.DeepEqual(got[499:502], sent[499:502]) {
		t.Fatalf("%d envelopes, the first with %d bytes and %d messages, %v", len(envelopes), len(envelopes[0]), len(got), err)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte(released))
	f.Add([]byte(released[:len(released)-1]))
	f.Fuzz(func(t *testing.T, body []byte) {
		if !isEnvelope(body) || len(body) > maxEnvelope {
			return
		}
		messages, err := read(body)
		if err != nil || len(messages) == 0 {
			return
		}
		if again, err := read(pack(messages)[0]); err != nil || !reflect.DeepEqual(again, messages) {
			t.Fatalf("%q reads as %+v, and packed again as %+v, %v", body, messages, again, err)
		}
	})
}
