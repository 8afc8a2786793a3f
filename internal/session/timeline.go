package session

import (
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/timeline"
)

// A Peer is where and how a client has connected, for the timeline.
type Peer struct {
	Node      string
	Transport string // such as "websocket"
	UserAgent string
}

// Connected is called when the dialect has let the client in, and again if it signs in later.
func (s *Session) Connected(peer Peer) {
	s.record(timeline.Entry{Type: timeline.Connected, Node: peer.Node, Transport: peer.Transport, UserAgent: peer.UserAgent})
}

func (s *Session) record(e timeline.Entry) {
	e.Connection = s.ID()
	var user string
	if name := s.timelineUser.Load(); name != nil {
		user = *name
	}
	s.manager.Timeline.Record(user, e)
}

// Refused records that the dialect has refused a channel.
func (s *Session) Refused(channel string, err error) { s.recordRefusal(channel, &err) }

// recordRefusal is deferred by a call that may refuse a channel, or with none a token.
func (s *Session) recordRefusal(channel string, err *error) {
	if *err != nil {
		s.record(timeline.Entry{Type: timeline.Refused, Channel: channel, Reason: (*err).Error()})
	}
}

// resetRecorder is a session as its subscriptions see it. It takes no memory of its own.
type resetRecorder Session

// WasReset implements [stream.Observer].
func (r *resetRecorder) WasReset(target model.Target) {
	(*Session)(r).record(timeline.Entry{Type: timeline.Reset, Channel: target.Channel()})
}
