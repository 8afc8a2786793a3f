package session

import (
	"cmp"
	"slices"

	"github.com/thump/thump/internal/auth"
	"github.com/thump/thump/internal/control"
	"github.com/thump/thump/internal/presence"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/stream"
)

// A request asks for a channel.
type request struct {
	channel, since, token string
	ref                   []byte
}

// A subscription is a channel that a session has, and why it may.
type subscription struct {
	channel    string
	pass       *auth.Claims // the channel token, if one was given
	mark       control.Mark // the user's in this channel, as it was at subscribing
	stream     *stream.Subscription
	membership *presence.Membership // in a presence channel
}

func (sub *subscription) end() {
	if sub.stream != nil {
		sub.stream.Close()
	}
	if sub.membership != nil {
		sub.membership.Leave()
	}
}

// isOwn reports whether the channel comes with a token, rather than by a grant.
func isOwn(channel string) bool { return channel == string(push.All) || channel == push.Me }

func checkChannel(channel string) error {
	if isOwn(channel) {
		return nil
	}
	return push.CheckChannel(channel)
}

func (s *session) findLocked(channel string) *subscription {
	if i := slices.IndexFunc(s.subscriptions, func(sub *subscription) bool { return sub.channel == channel }); i >= 0 {
		return s.subscriptions[i]
	}
	return nil
}

func (s *session) subscribeLocked(r request) error {
	if err := checkChannel(r.channel); err != nil {
		return err
	}
	existing := s.findLocked(r.channel)
	if existing == nil && !isOwn(r.channel) && s.countLocked() >= s.door.MaxChannels {
		return push.Limit.Errorf("a connection may have %d channels (--max-channels); unsubscribe from one", s.door.MaxChannels)
	}
	sub, err := s.authorizeLocked(r, existing)
	if err != nil {
		return err
	}
	defer s.armLocked()
	if existing != nil {
		existing.pass, existing.mark = sub.pass, sub.mark
		existing.stream.Greet(s.greeter(existing, r.ref))
		return nil
	}

	if s.door.isPresence(r.channel) {
		info := s.claims.Info
		if sub.pass != nil && len(sub.pass.Info) > 0 {
			info = sub.pass.Info
		}
		if sub.membership, err = s.door.Tracker.Join(s.ctx, s.conn, r.channel, s.user, info); err != nil {
			return err
		}
	}
	target := push.Target(r.channel)
	if r.channel == push.Me {
		target = push.User(s.user)
	}
	if sub.stream, err = s.door.Streams.Subscribe(s.ctx, &s.client, target, r.since, s.greeter(sub, r.ref)); err != nil {
		sub.end()
		return err
	}
	s.subscriptions = append(s.subscriptions, sub)
	return nil
}

// countLocked counts the channels that the limit is about.
func (s *session) countLocked() (n int) {
	for _, sub := range s.subscriptions {
		if !isOwn(sub.channel) {
			n++
		}
	}
	return n
}

// authorizeLocked returns a subscription that is permitted, and has not begun.
func (s *session) authorizeLocked(r request, existing *subscription) (*subscription, error) {
	sub := &subscription{channel: r.channel, pass: cmp.Or(existing, &subscription{}).pass}
	if s.user != "" && !isOwn(r.channel) {
		// The user's own mark too: a revocation counts from its answer, which may beat the journal here.
		marks, err := s.door.Marks.Get(s.ctx, s.user, "", r.channel)
		if err != nil {
			return nil, err
		}
		if sub.mark = marks[1]; s.obeyLocked(marks[0]) {
			return nil, errDisconnected
		}
	}
	if r.token != "" {
		var err error
		if sub.pass, err = s.verifyLocked(r.token, r.channel); err != nil {
			return nil, err
		}
	}
	return sub, s.permitLocked(sub)
}

func (s *session) greeter(sub *subscription, ref []byte) func(cursor string) {
	return func(cursor string) {
		frame := push.Frame("subscribed").String("channel", sub.channel).String("cursor", cursor).Raw("ref", ref)
		if sub.membership != nil {
			sub.membership.Greet(frame)
		} else {
			s.conn.Send(frame.End())
		}
	}
}

// unsubscribeLocked answers alike whether or not the session had the channel.
func (s *session) unsubscribeLocked(channel string, ref []byte) error {
	err := checkChannel(channel)
	if err == nil {
		s.dropLocked(channel, "", ref)
	}
	return err
}

func (s *session) dropLocked(channel, reason string, ref []byte) {
	if sub := s.findLocked(channel); sub != nil {
		sub.end()
		s.subscriptions = slices.DeleteFunc(s.subscriptions, func(other *subscription) bool { return other == sub })
	}
	s.conn.Send(push.Frame("unsubscribed").String("channel", channel).String("reason", reason).Raw("ref", ref).End())
}
