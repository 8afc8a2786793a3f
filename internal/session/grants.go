package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/thump/thump/internal/auth"
	"github.com/thump/thump/internal/control"
	"github.com/thump/thump/internal/push"
)

var (
	errRevoked      = push.Forbidden.Errorf("token is revoked; it needs an iat after the revocation")
	errDisconnected = push.Forbidden.Errorf("disconnected by the backend")
)

func (p *Policy) isPresence(channel string) bool { return !isOwn(channel) && p.Presence.Match(channel) }

func (p *Policy) isPublic(channel string) bool {
	return channel != push.Me && p.Public.Match(channel) && !p.isPresence(channel)
}

// permitLocked says why the session may not have the subscription now.
func (s *session) permitLocked(sub *subscription) error {
	name := push.Excerpt(sub.channel)
	switch {
	case s.door.isPublic(sub.channel), s.user != "" && isOwn(sub.channel):
		return nil
	case s.user == "" && (sub.channel == push.Me || s.door.isPresence(sub.channel)):
		return push.Forbidden.Errorf("%q needs a token, with a sub and for a presence channel a channels claim", name)
	case s.user == "":
		return push.Forbidden.Errorf("%q is not in --public-channels; connect with a token whose channels claim has it", name)
	}
	byPass := sub.pass != nil && time.Now().Before(sub.pass.ExpiresAt)
	byToken := s.claims.Channels.Match(sub.channel)
	switch {
	case byPass && !sub.mark.Refuses(sub.pass.IssuedAt), byToken && !sub.mark.Refuses(s.claims.IssuedAt):
		return nil
	case byPass || byToken:
		return push.Forbidden.Errorf("the backend removed this user from %q; a grant needs an iat after that", name)
	}
	return push.Forbidden.Errorf("%q is not in the token's channels claim or in --public-channels; grant it there, or with a channel token", name)
}

// verifyLocked checks a token that came in a frame: for one channel, or with none for the connection.
func (s *session) verifyLocked(token, channel string) (*auth.Claims, error) {
	claims, err := s.door.Tokens.Verify(s.ctx, token)
	switch {
	case errors.Is(err, auth.ErrUnavailable):
		return nil, err
	case err != nil:
		return nil, push.Forbidden.Errorf("%v", err)
	case s.user == "":
		return nil, push.Forbidden.Errorf("this connection has no user; connect with a token of the same sub")
	case claims.User != s.user:
		return nil, push.Forbidden.Errorf("token's sub is not this connection's user")
	case channel == "" && claims.Channel != "":
		return nil, push.Forbidden.Errorf("%v", errChannelToken)
	case claims.Channel != channel:
		return nil, push.Forbidden.Errorf("token needs the channel claim %q; a token for the connection goes in a refresh frame", push.Excerpt(channel))
	case s.mark.Refuses(claims.IssuedAt):
		return nil, errRevoked
	}
	return &claims, nil
}

func (s *session) refreshLocked(token string, ref []byte) error {
	claims, err := s.verifyLocked(token, "")
	if err != nil {
		return err
	}
	if stays, err := s.recheckLocked(s.ctx); err != nil || !stays {
		return err
	}
	s.claims = claims
	s.conn.Send(push.Frame("ok").Raw("ref", ref).End())
	s.reviewLocked("forbidden")
	return nil
}

// reviewLocked ends the subscriptions that are no longer permitted.
func (s *session) reviewLocked(reason string) {
	for _, sub := range slices.Clone(s.subscriptions) {
		if s.permitLocked(sub) != nil {
			s.dropLocked(sub.channel, reason, nil)
		} else if sub.pass != nil && !time.Now().Before(sub.pass.ExpiresAt) {
			sub.pass = nil
		}
	}
	s.armLocked()
}

// armLocked sets the session's one timer for the first of its tokens to expire.
func (s *session) armLocked() {
	if s.claims == nil {
		return
	}
	first := s.claims.ExpiresAt
	for _, sub := range s.subscriptions {
		if sub.pass != nil && sub.pass.ExpiresAt.Before(first) {
			first = sub.pass.ExpiresAt
		}
	}
	if s.expiry == nil {
		s.expiry = time.AfterFunc(time.Until(first), s.expire)
	} else {
		s.expiry.Reset(time.Until(first))
	}
}

func (s *session) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
	case time.Now().Before(s.claims.ExpiresAt):
		s.reviewLocked("expired")
	default:
		s.conn.Close(closeExpired, auth.ErrExpired.Error())
	}
}

func (s *session) recheck(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || !s.entered {
		return nil
	}
	_, err := s.recheckLocked(ctx)
	return err
}

// recheckLocked obeys what the backend has ruled since the session last looked.
func (s *session) recheckLocked(ctx context.Context) (stays bool, err error) {
	channels := []string{""}
	for _, sub := range s.subscriptions {
		if !isOwn(sub.channel) {
			channels = append(channels, sub.channel)
		}
	}
	marks, err := s.door.Marks.Get(ctx, s.user, channels...)
	if err != nil || s.obeyLocked(marks[0]) {
		return false, err
	}
	for i, channel := range channels[1:] {
		if marks[i+1].At > s.findLocked(channel).mark.At {
			s.dropLocked(channel, "removed", nil)
		}
	}
	return true, nil
}

// obeyLocked closes the connection if the user's mark is newer than it, and reports whether it did.
func (s *session) obeyLocked(mark control.Mark) bool {
	if mark.At > s.mark.At {
		s.conn.Close(closeDisconnected, errDisconnected.Error())
	}
	return mark.At > s.mark.At
}
