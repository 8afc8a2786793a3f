package session

import (
	"slices"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
)

// A Grant lets a session subscribe to one channel. It has an identity of its own, which need not
// be the session's. [Session.Authorize] makes one from Thump's tokens, and a dialect may make its own.
type Grant struct {
	Channel string // as the client names it
	Target  model.Target
	// Member is who subscribes. Its user is empty for an anonymous client.
	Member model.Member
	// Presence says that the member is listed in the channel.
	Presence bool
	// Open says that the channel needs no token of its own, so that no removal can refuse it.
	Open bool
	// Signed says that a signature grants the channel, and no token. See signature.go.
	Signed bool
	// User, if the signature names one, is the member as backends name them in a revocation.
	User string
	// Sender, unless it is empty, lets the client publish to the channel under this name, whatever its tokens say.
	Sender string

	channelToken *auth.Claims
	issuedAt     time.Time // the iat of the newest token that grants the channel
}

// isBuiltIn reports whether the channel comes with signing in.
func isBuiltIn(channel string) bool { return channel == string(model.All) || channel == model.Me }

func checkChannel(channel string) error {
	if isBuiltIn(channel) {
		return nil
	}
	return model.CheckChannel(channel)
}

func (p *Policy) isPresence(channel string) bool {
	return !isBuiltIn(channel) && p.Presence.Match(channel) && model.AppPrefix(channel) == ""
}

// IsPublic reports whether a client needs no grant for the channel.
func (p *Policy) IsPublic(channel string) bool {
	return channel != model.Me && p.Public.Match(channel) && !p.isPresence(channel) && model.AppPrefix(channel) == ""
}

// BuiltInChannels returns those of @all and @me that the session may have.
func (s *Session) BuiltInChannels() []string {
	switch {
	case s.user != "":
		return []string{string(model.All), model.Me}
	case s.manager.IsPublic(string(model.All)):
		return []string{string(model.All)}
	}
	return nil
}

// Authorize returns what the session's token grants for a channel, together with a channel token.
// If that is empty, the one that the subscription already has still counts.
func (s *Session) Authorize(channel, channelToken string) (_ Grant, err error) {
	defer s.recordRefusal(channel, &err)
	err = checkChannel(channel)
	var claims *auth.Claims
	if err == nil && channelToken != "" {
		claims, err = s.verify(channelToken, channel)
	}
	if err != nil {
		return Grant{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if existing := s.findLocked(channel); existing != nil && claims == nil {
		claims = existing.channelToken
	}
	return s.grantLocked(channel, claims)
}

func (s *Session) grantLocked(channel string, channelToken *auth.Claims) (Grant, error) {
	policy := &s.manager.Policy
	grant := Grant{Channel: channel, Target: model.Target(channel), Member: model.Member{User: s.user}, Presence: policy.isPresence(channel)}
	if channelToken != nil && time.Now().Before(channelToken.ExpiresAt) {
		grant.channelToken, grant.issuedAt = channelToken, channelToken.IssuedAt
	}
	switch {
	case policy.IsPublic(channel), s.user != "" && isBuiltIn(channel):
		if channel == model.Me {
			grant.Target = model.User(s.user)
		}
		grant.Open = true
		return grant, nil
	case s.user == "" && (channel == model.Me || grant.Presence):
		return Grant{}, model.Forbidden.Errorf("%q needs a token, with a sub and for a presence channel a channels claim", model.Excerpt(channel))
	case s.user == "":
		return Grant{}, model.Forbidden.Errorf("%q is not in --public-channels; connect with a token whose channels claim has it", model.Excerpt(channel))
	}

	grant.Member.Info = s.claims.Info
	if grant.channelToken != nil && len(channelToken.Info) > 0 {
		grant.Member.Info = channelToken.Info
	}
	byToken := s.claims.Channels.Match(channel)
	if !byToken && grant.channelToken == nil {
		return Grant{}, model.Forbidden.Errorf("%q is not in the token's channels claim or in --public-channels; grant it there, or with a channel token", model.Excerpt(channel))
	}
	if byToken && s.claims.IssuedAt.After(grant.issuedAt) {
		grant.issuedAt = s.claims.IssuedAt
	}
	return grant, nil
}

// reviewGrantsLocked ends the subscriptions that the session's tokens no longer grant.
func (s *Session) reviewGrantsLocked(reason Reason) {
	for _, sub := range slices.Clone(s.subscriptions) {
		grant, err := s.grantLocked(sub.channel, sub.channelToken)
		if err != nil || s.refusalLocked(grant, sub.removal) != nil {
			s.dropLocked(sub, reason)
		} else {
			sub.channelToken = grant.channelToken
		}
	}
	s.scheduleExpiryLocked()
}
