// Package stream keeps the promise of order: every subscriber of a target sees its history, each
// push once, or is told by a reset. History is the truth and the relay is the fast path. The
// package knows nothing of who may subscribe, or of tasks.
//
// Locks are taken in the order Client.turn, channel.mu, the hub's. Streams.mu is never held with another.
package stream

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/thump/thump/hub"
	"github.com/thump/thump/internal/batch"
	"github.com/thump/thump/internal/metrics"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/relay"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/work"
)

const (
	// maxPage is the most entries that one read asks for.
	maxPage = 1000
	// maxReads is how many reads run at once, so that catching up leaves the store to publishers too.
	maxReads = 8
)

// A Bus is what streams need of the relay.
type Bus interface {
	Send(context.Context, ...relay.Message) error
	Ready(context.Context) error
	CatchUp(context.Context)
}

// Config is what streams work with.
type Config struct {
	History     store.History
	HistorySize int
	Bus         Bus
	// Fanout is [hub.Hub.Publish]. A target's topic is its name.
	Fanout  func(topic string, frames ...[]byte)
	Metrics *metrics.Metrics
}

// Streams publishes to every target, and follows those that have a subscriber on this node.
type Streams struct {
	Config
	crew    *work.Crew
	rebound work.Nudge
	reads   chan struct{} // a token for each read under way
	stashed atomic.Int64  // bytes in all stashes

	publishing        batch.Group[push.Push, Receipt]
	renewing, pinning batch.Group[push.Target, store.Head]

	mu       sync.RWMutex
	channels map[push.Target]*channel
}

// New starts following. The caller passes on what the relay receives, and must call Close.
func New(config Config) *Streams {
	s := &Streams{
		Config:   config,
		crew:     work.NewCrew(),
		rebound:  work.NewNudge(),
		reads:    make(chan struct{}, maxReads),
		channels: map[push.Target]*channel{},
	}
	s.publishing.Flush, s.publishing.Size = s.publish, func(p push.Push) int { return len(p.Data) }
	s.publishing.Yield = true
	s.renewing.Flush = func(ctx context.Context, targets []push.Target) ([]store.Head, error) {
		return s.History.Heads(ctx, targets, store.Renew)
	}
	s.pinning.Flush = func(ctx context.Context, targets []push.Target) ([]store.Head, error) {
		return s.History.Heads(ctx, targets, store.Create)
	}
	s.crew.Every(sweepInterval, s.rebound, newSweeper(s).sweep)
	return s
}

// Close stops all healing and replaying.
func (s *Streams) Close() { s.crew.Stop() }

// Receive takes a push or a head from the relay.
func (s *Streams) Receive(m relay.Message) {
	s.mu.RLock()
	c := s.channels[m.Target]
	s.mu.RUnlock()
	switch {
	case c == nil:
	case m.Kind == relay.Head:
		c.reach(m.Position)
	case m.Seq == 0:
		c.fanOut(m.Entry)
	default:
		c.receive(m.Entry)
	}
}

// Rebound has every channel compared with its history now, since the relay may have missed something.
func (s *Streams) Rebound() { s.rebound.Give() }

// Channels returns the number of targets with a subscriber on this node.
func (s *Streams) Channels() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.channels)
}

// use returns the target's channel, which lives until it is released as often.
func (s *Streams) use(target push.Target) *channel {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.channels[target]
	if c == nil {
		c = &channel{streams: s, target: target}
		s.channels[target] = c
	}
	c.users++
	return c
}

func (s *Streams) release(c *channel) {
	s.mu.Lock()
	c.users--
	last := c.users == 0
	if last {
		delete(s.channels, c.target)
	}
	s.mu.Unlock()
	if last {
		c.close()
	}
}

func (s *Streams) read(ctx context.Context, target push.Target, after uint64, limit int) (store.Page, error) {
	select {
	case s.reads <- struct{}{}:
		defer func() { <-s.reads }()
	case <-ctx.Done():
		return store.Page{}, ctx.Err()
	}
	s.Metrics.HistoryReads.Inc()
	return s.History.Read(ctx, target, after, limit)
}

// A Conn is what streams need of a [hub.Conn].
type Conn interface {
	Send(frames ...[]byte)
	Subscribe(topic string)
	Unsubscribe(topic string)
	Drained(context.Context) error
}

var _ Conn = (*hub.Conn)(nil)

// A Client is a connection that replays are sent to.
type Client struct {
	Conn
	turn sync.Mutex
}

// Paced calls send once the connection has little unsent. Replays take turns, so that all of them
// together never make the client too slow. It fails when the connection is closed or ctx ends.
func (c *Client) Paced(ctx context.Context, send func()) error {
	c.turn.Lock()
	defer c.turn.Unlock()
	if err := c.Drained(ctx); err != nil {
		return err
	}
	send()
	return nil
}
