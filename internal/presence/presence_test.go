package presence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/store"
)

// A link is a node's way to the store, which counts its calls and can be cut.
type link struct {
	store.Records
	cut   atomic.Bool
	loads atomic.Int64
}

func (l *link) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	if l.loads.Add(1 + int64(len(keys))); l.cut.Load() {
		return nil, store.Clock{}, errors.New("cut")
	}
	return l.Records.Load(ctx, keys)
}

type node struct {
	*Tracker
	*link
	frames atomic.Pointer[string] // the joins and leaves that it has sent
}

func startNode(t *testing.T, records store.Records) *node {
	n := &node{link: &link{Records: records}}
	n.frames.Store(new(""))
	n.Tracker = New(Config{
		Records: n.link, Outbox: new(events.Outbox), Report: func() Node { return Node{} }, Log: slog.New(slog.DiscardHandler),
		Fanout: func(_ string, frames ...[]byte) { n.frames.Store(new(*n.frames.Load() + string(frames[0]))) },
	})
	t.Cleanup(func() { n.Close(context.Background()) })
	return n
}

// A socket keeps the last frame that it was sent.
type socket struct{ last string }

func (s *socket) Send(frames ...[]byte) { s.last = string(frames[0]) }
func (*socket) Subscribe(string)        {}
func (*socket) Unsubscribe(string)      {}

func (n *node) join(t *testing.T, s *socket, user string) *Membership {
	m, err := n.Join(t.Context(), s, "room", user, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (n *node) wantMembers(t *testing.T, want string) {
	t.Helper()
	if got, err := n.Members(t.Context(), "room"); err != nil || string(got) != want {
		t.Fatalf("got %s, %v, want %s", got, err, want)
	}
}

func TestAnOutageOfTheStoreMakesNobodyLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := store.NewMemoryRecords()
		a, b := startNode(t, records), startNode(t, records)
		a.join(t, new(socket), "ann")
		b.join(t, new(socket), "bob")
		gone := b.join(t, new(socket), "cy")
		time.Sleep(time.Minute)

		a.cut.Store(true)
		b.cut.Store(true)
		gone.Leave()
		time.Sleep(time.Minute)
		a.cut.Store(false)
		time.Sleep(steadyTime / 2)
		b.cut.Store(false)
		time.Sleep(time.Minute)

		a.wantMembers(t, `{"members":[{"user":"ann"},{"user":"bob"}]}`)
		if frames := *a.frames.Load(); strings.Count(frames, "leave") != 1 {
			t.Fatalf("sent %s", frames)
		}
	})
}

func TestALapsedLeaseLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := store.NewMemoryRecords()
		a, b := startNode(t, records), startNode(t, records)
		b.join(t, new(socket), "bob")
		b.Enter(t.Context(), "bob")
		time.Sleep(time.Minute)

		b.cut.Store(true)
		time.Sleep(leaseTime + 2*reapInterval)
		a.wantMembers(t, `{"members":[]}`)
		b.cut.Store(false)
		time.Sleep(2 * afterlife)

		a.wantMembers(t, `{"members":[{"user":"bob"}]}`)
		connections, _ := a.Connections(t.Context(), "bob")
		if leases, _ := records.Count(t.Context(), leaseIndex); connections != 1 || leases != 2 {
			t.Fatalf("%d connections and %d leases", connections, leases)
		}
	})
}

func TestIdleMembersCostTheStoreNothingAndTheirListIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		empty, full, s := startNode(t, store.NewMemoryRecords()), startNode(t, store.NewMemoryRecords()), new(socket)
		for i := range frameLimit.members {
			full.join(t, s, fmt.Sprint(i))
		}
		full.join(t, s, "last").Greet([]byte("{"))
		if strings.Count(s.last, `"user"`) != frameLimit.members || !strings.HasSuffix(s.last, `"truncated":true,"total":1001}`) {
			t.Errorf("the frame ends in %s", s.last[len(s.last)-80:])
		}

		time.Sleep(time.Minute + time.Millisecond)
		empty.loads.Store(0)
		full.loads.Store(0)
		time.Sleep(time.Minute)
		if empty.loads.Load() != full.loads.Load() {
			t.Errorf("%d loads with members, and %d without", full.loads.Load(), empty.loads.Load())
		}
	})
}

func TestAListOfLargeMembersIsCutAtAMiBInAFrameAndNotOverHTTP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, s := startNode(t, store.NewMemoryRecords()), new(socket)
		for i := range 270 {
			m, err := n.Join(t.Context(), s, "room", fmt.Sprint(i), fmt.Appendf(nil, `"%04000d"`, i))
			if err != nil {
				t.Fatal(err)
			}
			if i == 269 {
				m.Greet([]byte("{"))
			}
		}
		if listed := strings.Count(s.last, `"user"`); listed != 262 || !strings.HasSuffix(s.last, `"truncated":true,"total":270}`) {
			t.Errorf("the frame lists %d and ends in %s", listed, s.last[len(s.last)-40:])
		}
		if all, err := n.Members(t.Context(), "room"); err != nil || strings.Count(string(all), `"user"`) != 270 {
			t.Errorf("the answer has %d bytes, %v", len(all), err)
		}
	})
}
