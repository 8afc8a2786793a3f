package hub_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/thump/thump/hub"
)

func TestCloseBeforeStartSendsWhatCameFirst(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		p := r.dial()
		p.write("unread input must not cause a reset")
		p.Send([]byte("before"))
		p.Close(4001, "x"+strings.Repeat("中", 100))
		p.Close(4002, "second")
		p.Send([]byte("after"))
		p.Subscribe("t")
		r.Publish("t", hub.Options{}, []byte("after"))
		p.Start(p)

		got, reason := p.readUntilClose(4001)
		if !slices.Equal(got, []string{"before"}) || reason != "x"+strings.Repeat("中", 40) {
			t.Errorf("got %q, then the reason %q", got, reason)
		}
	})
}

func TestClientThatVanishesIsReported(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		p := r.connect("t")
		p.write("last words")
		_ = p.client.Close()
		if got := receive(t, p.messages); got != "last words" {
			t.Errorf("got %q", got)
		}
		receive(t, p.closed)
		if stats := r.Stats(); stats.Connections != 0 {
			t.Errorf("%+v", stats)
		}
	})
}

// closer closes its connection from Message, under a lock that Closed needs too.
type closer struct {
	*peer
	mu    sync.Mutex
	calls []string
}

func (c *closer) Message([]byte) {
	c.mu.Lock()
	c.Close(4000, "")
	c.mu.Unlock()
	c.read() // time for a Closed that would not wait
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, "message")
}

func (c *closer) Closed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, "closed")
	c.peer.Closed()
}

func TestClosedFollowsTheLastMessage(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		c := &closer{peer: r.dial()}
		c.Send([]byte("hello"))
		c.writeRaw(slices.Concat(frame(0x81, "one"), frame(0x81, "two"))...)
		c.Start(c)
		receive(t, c.closed)
		r.Close()
		if !slices.Equal(c.calls, []string{"message", "closed"}) {
			t.Errorf("calls: %v", c.calls)
		}
	})
}

func TestHubCloseEndsEveryConnection(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		frozen, idle := r.connect(), r.connect("t")
		r.fill(frozen, 1<<20)
		r.Publish("t", hub.Options{}, []byte("last"))
		r.Close()
		r.Publish("t", hub.Options{}, []byte("too late"))

		select {
		case <-frozen.closed:
		default:
			t.Error("Close returned before a handler was told")
		}
		if got, _ := idle.readUntilClose(1001); !slices.Equal(got, []string{"last"}) {
			t.Errorf("got %q", got)
		}
		if _, response, err := r.dialer.Dial(r.url, nil); err == nil {
			_ = response.Body.Close()
			t.Error("a closed hub took a connection")
		}
	})
}
