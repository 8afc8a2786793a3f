package session

import (
	"context"
	"fmt"
	"math"

	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/task"
)

// maxAnswering is how many of a client's acks are stored at once. Its further frames wait.
const maxAnswering = 64

// Message implements [hub.Handler].
func (s *session) Message(text []byte) {
	frame := push.ParseObject(text)
	frame.Require("type")
	kind, ref := frame.String("type"), frame.Value("ref")
	if !s.withinRate(kind) {
		s.door.overRate.Add(1)
		s.conn.Close(closeOverRate, fmt.Sprintf("over %g messages a second (--client-rate)", s.door.Rate))
		return
	}

	var channel string
	switch kind {
	case "subscribe":
		frame.Require("channel")
		channel = frame.String("channel")
		r := request{channel: channel, since: frame.String("since"), token: frame.String("token"), ref: ref}
		s.locked(frame, func() error { return s.subscribeLocked(r) })
	case "unsubscribe":
		frame.Require("channel")
		channel = frame.String("channel")
		s.locked(frame, func() error { return s.unsubscribeLocked(channel, ref) })
	case "refresh":
		frame.Require("token")
		token := frame.String("token")
		s.locked(frame, func() error { return s.refreshLocked(token, ref) })
	case "ack", "nack":
		s.answer(frame, kind == "nack", ref)
	case "ping":
		s.locked(frame, func() error {
			s.conn.Send(push.Frame("pong").Raw("ref", ref).End())
			return nil
		})
	default:
		frame.Failf("type %q is unknown; send subscribe, unsubscribe, ack, nack, refresh or ping", push.Excerpt(kind))
	}
	if err := frame.Err(); err != nil {
		s.fail(err, channel, ref)
	}
}

// locked does what a frame asks, unless it was faulty, and records a failure in it.
func (s *session) locked(frame *push.Object, do func() error) {
	if frame.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		frame.Check(do())
	}
}

func (s *session) withinRate(kind string) bool {
	if (kind == "ack" || kind == "nack") && s.credits.Load() > 0 {
		s.credits.Add(-1)
		return true
	}
	if s.limiter == nil {
		s.limiter = rate.NewLimiter(rate.Limit(s.door.Rate), s.door.Burst)
	}
	return s.limiter.Allow()
}

// answer stores an ack or a nack in the background, so that many share a round trip.
func (s *session) answer(frame *push.Object, nack bool, ref []byte) {
	frame.Require("id")
	a := task.Answer{User: s.user, ID: frame.Key("id"), Revision: frame.Int("revision", math.MaxInt32), Nack: nack, Detail: frame.String("detail")}
	if s.user == "" {
		frame.Check(push.Forbidden.Errorf("only a connection with a token has tasks; connect with one whose sub is the user"))
	}
	if frame.Err() != nil {
		return
	}
	if s.answering == nil {
		s.answering = make(chan struct{}, maxAnswering)
	}
	s.answering <- struct{}{}
	ref = append([]byte(nil), ref...)
	// Not with the session's context: a client may well ack and close at once.
	s.door.crew.Go(func(ctx context.Context) {
		defer func() { <-s.answering }()
		s.door.Tasks.Answer(context.WithoutCancel(ctx), a, func(err error) {
			if err != nil {
				s.fail(err, "", ref)
			} else {
				s.conn.Send(push.Frame("ok").Raw("ref", ref).End())
			}
		})
	})
}
