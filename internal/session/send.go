package session

import (
	"bytes"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
)

const (
	// clientEventPrefix keeps a handler from taking a client's event for the backend's.
	clientEventPrefix = "client-"

	// One connection may send so many bytes a second, and so many at once.
	sendRate  = 64 << 10
	sendBurst = 256 << 10
)

// Publish gives the channel's other subscribers a volatile push from the session's user. It keeps a copy of data.
func (s *Session) Publish(channel, event string, data []byte) error {
	if !strings.HasPrefix(event, clientEventPrefix) {
		return model.Invalid.Errorf("event must start with %q, so that it is not taken for the backend's", clientEventPrefix)
	}
	from, err := s.Sender(channel)
	if err != nil {
		return err
	}
	m := model.Message{ID: model.NewID(), Event: event, Data: data, Exclude: s.ID(), From: from}
	if s.sendBytes == nil {
		s.sendBytes = rate.NewLimiter(sendRate, sendBurst)
	}
	if !s.sendBytes.AllowN(time.Now(), m.Size()) {
		s.manager.Metrics.Sends.WithLabelValues("refused").Inc()
		return model.Limit.Errorf("a connection may send 64 KiB a second, and 256 KiB at once; send less")
	}
	m.Data = bytes.Clone(data)
	return s.manager.Streams.SendFromClient(s.ctx, model.Target(channel), m)
}

// Sender returns the name under which the client may publish to a channel.
func (s *Session) Sender(channel string) (string, error) {
	if isBuiltIn(channel) {
		return "", model.Forbidden.Errorf("only a backend may send to %s", channel)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	sub, err := s.subscribedLocked(channel)
	if err != nil {
		return "", err
	}
	if sub.sender != "" {
		return sub.sender, nil
	}
	if model.AppPrefix(channel) != "" {
		return "", model.Forbidden.Errorf("only its app's own clients may send to %q", model.Excerpt(channel))
	}
	for _, claims := range []*auth.Claims{s.claims, sub.channelToken} {
		if claims != nil && claims.Send.Match(channel) && !sub.removal.Refuses(claims.IssuedAt) {
			return s.user, nil
		}
	}
	return "", model.Forbidden.Errorf(`%q is not in the token's send claim; grant it there, or with "send": true in a channel token`, model.Excerpt(channel))
}

func (s *Session) subscribedLocked(channel string) (*subscription, error) {
	if sub := s.findLocked(channel); sub != nil {
		return sub, nil
	}
	return nil, model.Forbidden.Errorf("this connection is not subscribed to %q; subscribe first", model.Excerpt(channel))
}
