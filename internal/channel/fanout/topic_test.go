package fanout_test

import (
	"strings"
	"testing"

	"github.com/thump/thump/hub"
	"github.com/thump/thump/internal/channel/fanout"
	"github.com/thump/thump/internal/channel/fanout/fanouttest"
)

func TestAMessageIsEncodedOnceForEachDialectThatHasASubscriber(t *testing.T) {
	h, topic := new(fanouttest.Hub), fanout.Topic{Name: "news"}
	var conns []*fanouttest.Conn
	for _, dialect := range []fanouttest.Encoder{"a", "a", "a", "b"} {
		c := h.Connect()
		c.Client.Encoder = dialect
		topic.Add(c.Client)
		conns = append(conns, c)
	}
	var encoded []string
	publish := func() {
		topic.Publish(h, hub.Options{}, func(e fanout.Encoder, f *fanout.Frames) {
			encoded = append(encoded, e.Name())
			f.Add(append(f.Buffer(), e.Name()...))
			f.Add(append(f.Buffer(), strings.Repeat(".", 999)...)) // outgrows the buffer that has the first
		})
	}
	publish()
	topic.Remove(conns[0].Client)
	topic.Remove(conns[3].Client)
	publish()

	if got := strings.Join(encoded, ""); got != "aba" {
		t.Errorf("encoded for %s", got)
	}
	for i, want := range []string{"a", "aa", "aa", "b"} {
		if got := strings.Join(conns[i].Frames(), ""); strings.ReplaceAll(got, ".", "") != want || len(got) != 1000*len(want) {
			t.Errorf("connection %d got %.20q, want the frames of %s", i, got, want)
		}
	}
}
