// Package session is the door for WebSocket clients. It reads their requests and frames, and
// decides what each may subscribe to. Order, presence and tasks are other packages' business.
//
// Locks are taken in the order session.mu, then those of stream, presence and hub. Sessions.mu comes last.
package session

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/thump/thump/hub"
	"github.com/thump/thump/internal/auth"
	"github.com/thump/thump/internal/control"
	"github.com/thump/thump/internal/metrics"
	"github.com/thump/thump/internal/presence"
	"github.com/thump/thump/internal/relay"
	"github.com/thump/thump/internal/stream"
	"github.com/thump/thump/internal/task"
	"github.com/thump/thump/internal/work"
)

// Subprotocol is the one that the server picks when a client offers its token as another.
const Subprotocol = "thump.v1"

const (
	closeOverRate     = 1008
	closeRestarting   = 1012
	closeTryAgain     = 1013
	closeBadToken     = 4001
	closeExpired      = 4002
	closeDisconnected = 4003
)

// drainSpacing is the longest wait between two closes of a drain, which keeps a small one quick.
const drainSpacing = 10 * time.Millisecond

// Policy says who may connect and to what.
type Policy struct {
	Origins          auth.Origins
	Public, Presence auth.Patterns
	MaxConnections   int
	MaxChannels      int
	Rate             float64 // client messages a second
	Burst            int
}

// Config is what the door leads to.
type Config struct {
	Policy
	Node    string
	Hub     *hub.Hub
	Tokens  *auth.Tokens
	Marks   *control.Marks
	Streams *stream.Streams
	Tracker *presence.Tracker
	Tasks   *task.Tasks
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Sessions is all the clients of one node.
type Sessions struct {
	Config
	crew      *work.Crew
	admitted  atomic.Int64
	overRate  atomic.Uint64
	draining  atomic.Bool
	complaint rate.Sometimes

	mu     sync.RWMutex
	all    map[*session]struct{}
	byUser map[string][]*session // each slice is replaced, never changed, when a session goes
}

// New returns a door with no clients yet. Close the hub first, and then call Close.
func New(config Config) *Sessions {
	d := &Sessions{
		Config:    config,
		crew:      work.NewCrew(),
		complaint: rate.Sometimes{First: 10, Interval: 10 * time.Second},
		all:       map[*session]struct{}{},
		byUser:    map[string][]*session{},
	}
	d.crew.Go(func(ctx context.Context) { d.Marks.Follow(ctx, d.recheck) })
	return d
}

// Close waits for what clients have begun.
func (d *Sessions) Close() { d.crew.Stop() }

// ClosedOverRate returns how many clients were closed for sending too much.
func (d *Sessions) ClosedOverRate() uint64 { return d.overRate.Load() }

// Receive takes a frame for one user from the relay.
func (d *Sessions) Receive(m relay.Message) {
	user, _ := m.Target.User()
	for _, s := range d.of(user) {
		// One that has not been greeted is yet to read its pending tasks.
		if s.greeted.Load() {
			s.sendDirect(m.Body, m.Kind == relay.Task)
		}
	}
}

// Drain refuses new clients and closes those it has, spread over at most the given time so that
// they do not all come back at once.
func (d *Sessions) Drain(within time.Duration) {
	d.draining.Store(true)
	sessions, start := d.snapshot(), time.Now()
	spacing := min(drainSpacing, within/time.Duration(max(len(sessions), 1)))
	for i, s := range sessions {
		time.Sleep(time.Until(start.Add(time.Duration(i) * spacing)))
		s.closeForRestart()
	}
}

func (d *Sessions) register(s *session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.all[s] = struct{}{}
	if s.user != "" {
		d.byUser[s.user] = append(d.byUser[s.user], s)
	}
}

func (d *Sessions) unregister(s *session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.all, s)
	if others := slices.DeleteFunc(slices.Clone(d.byUser[s.user]), func(other *session) bool { return other == s }); len(others) > 0 {
		d.byUser[s.user] = others
	} else {
		delete(d.byUser, s.user)
	}
}

func (d *Sessions) of(user string) []*session {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.byUser[user]
}

func (d *Sessions) snapshot() []*session {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return slices.Collect(maps.Keys(d.all))
}

// recheck holds the users' sessions against their marks.
func (d *Sessions) recheck(ctx context.Context, users []string, all bool) error {
	var sessions []*session
	if all {
		sessions = d.snapshot()
	} else {
		for _, user := range users {
			sessions = append(sessions, d.of(user)...)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(256) // at once, so that their reads share round trips
	for _, s := range sessions {
		if s.user != "" {
			group.Go(func() error { return s.recheck(ctx) })
		}
	}
	return group.Wait()
}
