package session

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/thump/thump/hub"
	"github.com/thump/thump/internal/auth"
	"github.com/thump/thump/internal/control"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/stream"
)

// A session is one client. An idle one has no goroutine.
type session struct {
	// Fixed before the session is registered.
	door   *Sessions
	conn   *hub.Conn
	client stream.Client
	user   string          // empty without a token
	ctx    context.Context // ends when the connection does
	cancel context.CancelFunc

	greeted atomic.Bool  // it has had its hello, and takes task frames
	credits atomic.Int64 // answers that do not count against the rate: one for each task frame

	// Made by Message when first needed.
	limiter   *rate.Limiter
	answering chan struct{} // a token for each ack or nack that is being stored

	mu            sync.Mutex
	claims        *auth.Claims // nil without a token
	mark          control.Mark // the user's, as it was at connect
	subscriptions []*subscription
	expiry        *time.Timer
	entered       bool // it counts in presence
	closed        bool
}

func newSession(d *Sessions, conn *hub.Conn) *session {
	s := &session{door: d, conn: conn, client: stream.Client{Conn: conn}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Closed implements [hub.Handler]. It is the one place where a session is undone.
func (s *session) Closed() {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, sub := range s.subscriptions {
		sub.end()
	}
	s.subscriptions = nil
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.entered {
		s.door.Tracker.Leave(s.user)
	}
	s.door.unregister(s)
	s.door.admitted.Add(-1)
}

func (s *session) closeForRestart() {
	s.conn.Close(closeRestarting, "this node is stopping; connect again and resume")
}

func (s *session) sendDirect(frame []byte, isTask bool) {
	if isTask {
		s.credits.Add(1)
	}
	s.conn.Send(frame)
}

func (s *session) sendPending(frame []byte) error {
	return s.client.Paced(s.ctx, func() { s.sendDirect(frame, true) })
}

// fail sends an error frame. What went wrong on our side is not for browsers to read.
func (s *session) fail(err error, channel string, ref []byte) {
	code, message := push.CodeOf(err), err.Error()
	if code == push.Unavailable {
		message = "this cannot be done just now; try again"
	}
	s.conn.Send(push.Frame("error").String("code", string(code)).String("message", message).
		String("channel", strings.ToValidUTF8(channel, "\uFFFD")).Raw("ref", ref).End())
}
