package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/metrics"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/relay"
	"github.com/thump/thump/internal/store"
)

// These tests run in synctest's time. The rig puts the bus in the test's hand: nothing that is
// published reaches the node until the test passes it on. Real brokers are in test/.

const news = push.Target("news")

type rig struct {
	*Streams
	t       *testing.T
	history *replaceable
	failing atomic.Bool

	mu      sync.Mutex
	onBus   []relay.Message
	readers []*reader
}

// replaceable is a history that can be swapped for an empty one.
type replaceable struct {
	atomic.Pointer[store.History]
}

func (h *replaceable) Append(ctx context.Context, items []store.Item) ([]store.Appended, error) {
	return (*h.Load()).Append(ctx, items)
}

func (h *replaceable) Read(ctx context.Context, target push.Target, after uint64, limit int) (store.Page, error) {
	return (*h.Load()).Read(ctx, target, after, limit)
}

func (h *replaceable) Heads(ctx context.Context, targets []push.Target, touch store.Touch) ([]store.Head, error) {
	return (*h.Load()).Heads(ctx, targets, touch)
}

func (h *replaceable) Stamp(ctx context.Context) (string, error) {
	stamp, err := (*h.Load()).Stamp(ctx)
	return fmt.Sprintf("%p %s", h.Load(), stamp), err
}

func withRig(t *testing.T, size int, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, history: new(replaceable)}
		r.history.Store(emptyHistory(size))
		r.Streams = New(Config{History: r.history, HistorySize: size, Bus: r, Fanout: r.fanout, Metrics: metrics.New()})
		defer r.Close()
		test(r)
		for _, reader := range r.readers {
			reader.close()
		}
		if r.Channels() != 0 || r.stashed.Load() != 0 {
			t.Errorf("%d channels and %d bytes are left", r.Channels(), r.stashed.Load())
		}
	})
}

func emptyHistory(size int) *store.History {
	return new(store.NewMemoryHistory(store.Retention{Size: size, Bytes: 1 << 20, TTL: 10 * time.Minute}, 1<<30))
}

func (r *rig) Send(_ context.Context, messages ...relay.Message) error {
	if r.failing.Load() {
		return errors.New("no confirm")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onBus = append(r.onBus, messages...)
	return nil
}

func (*rig) Ready(context.Context) error { return nil }
func (*rig) CatchUp(context.Context)     {}

// publish publishes a push for each id, and returns what went on the bus.
func (r *rig) publish(ids ...string) []relay.Message {
	r.t.Helper()
	for _, id := range ids {
		if _, err := r.Publish(r.t.Context(), push.Push{Target: news, ID: id, Key: id, Data: []byte("0")}); err != nil && !r.failing.Load() {
			r.t.Fatal(err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	messages := r.onBus
	r.onBus = nil
	return messages
}

func (r *rig) pass(messages ...relay.Message) {
	for _, m := range messages {
		r.Receive(m)
	}
}

func (r *rig) fanout(_ string, frames ...[]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, reader := range r.readers {
		if reader.live.Load() {
			reader.Send(frames...)
		}
	}
}

// A reader is a client that keeps what it is sent: each push's id, and "reset".
type reader struct {
	t     *testing.T
	live  atomic.Bool
	pause time.Duration // how long it takes to drain
	close func()

	mu     sync.Mutex
	seen   []string
	cursor string
}

func (r *rig) subscribe(since string) *reader { return r.subscribeSlowly(since, 0) }

func (r *rig) subscribeSlowly(since string, pause time.Duration) *reader {
	r.t.Helper()
	c := &reader{t: r.t, pause: pause}
	r.mu.Lock()
	r.readers = append(r.readers, c)
	r.mu.Unlock()
	sub, err := r.Subscribe(r.t.Context(), &Client{Conn: c}, news, since, func(cursor string) { c.cursor = cursor })
	if err != nil {
		r.t.Fatal(err)
	}
	c.close = sync.OnceFunc(sub.Close)
	return c
}

func (c *reader) Subscribe(string)   { c.live.Store(true) }
func (c *reader) Unsubscribe(string) { c.live.Store(false) }

func (c *reader) Drained(context.Context) error {
	time.Sleep(c.pause)
	return nil
}

func (c *reader) Send(frames ...[]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, text := range frames {
		frame := struct{ ID, Cursor string }{ID: "reset"}
		if err := json.Unmarshal(text, &frame); err != nil {
			c.t.Errorf("%s: %v", text, err)
		}
		c.seen, c.cursor = append(c.seen, frame.ID), frame.Cursor
	}
}

// leave ends the subscription and returns the last cursor.
func (c *reader) leave() string {
	c.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cursor
}

func (c *reader) log() []string {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.seen)
}

// wantAfter lets the time pass, and compares all that the reader has seen.
func (c *reader) wantAfter(d time.Duration, want string) {
	c.t.Helper()
	time.Sleep(d)
	if got := strings.Join(c.log(), " "); got != want {
		c.t.Fatalf("saw %q, want %q", got, want)
	}
}
