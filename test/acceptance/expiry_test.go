//go:build unix && long

package acceptance

import (
	"fmt"
	"strings"
	"testing"
)

// These tokens must reach the node within their few seconds of life.
func TestTokensThatExpireOnAConnection(t *testing.T) {
	onPair(t, []string{"--log-level=debug"}, aRefreshReplacesTheExpiry, aChannelTokenExpiresUnlessItIsRenewed, expiredTokensAreOnTheTimeline)
}

func aRefreshReplacesTheExpiry(p pair) {
	s := signIn(p.b, p.name("u"))
	s.Send(object{"type": "refresh", "token": p.a.Sign(object{"sub": p.name("u"), "exp": soon(5)})})
	equal(p, "close code", s.Closed(), 4002)
}

func aChannelTokenExpiresUnlessItIsRenewed(p pair) {
	s := signIn(p.b, p.name("u"))
	subscribeFor := func(channel, ttl string) {
		s.Send(object{"type": "subscribe", "channel": channel, "token": issue(p.a, object{"user": p.name("u"), "channel": channel, "ttl": ttl})})
		s.Expect("subscribed")
	}
	subscribeFor("doc:renewed", "5s")
	subscribeFor("doc:renewed", "1h")
	subscribeFor("doc:1", "5s")
	equal(p, "dropped", s.Expect("unsubscribed").Raw, `{"type":"unsubscribed","channel":"doc:1","reason":"expired"}`)
	p.a.Publish("doc:renewed", 1)
	s.Expect("push")
}

func expiredTokensAreOnTheTimeline(p pair) {
	user := p.name("u")
	stale := p.b.Sign(object{"sub": user, "exp": soon(-10)})
	equal(p, "code", p.b.Dial("token="+stale).Closed(), 4002)
	awaitTimeline(p, p.a, user, 1)

	s := signIn(p.b, user)
	s.Send(object{"type": "refresh", "token": stale})
	s.Send(object{"type": "subscribe", "channel": "order:1", "token": p.b.Sign(object{"sub": user, "channel": "order:1", "exp": soon(5)})})
	s.Until("unsubscribed")
	s.Send(object{"type": "refresh", "token": p.b.Sign(object{"sub": user, "exp": soon(5)})})
	equal(p, "code", s.Closed(), 4002)
	var got []string
	for _, e := range awaitTimeline(p, p.a, user, 5) {
		got = append(got, fmt.Sprint(e.Type, " ", e.Code, " ", e.Channel, " ", e.Reason))
	}
	const expired = "  token has expired; get a new one"
	equal(p, "timeline", got, []string{"closed 4002" + expired, "connected 0  ", "refused 0" + expired, "refused 0 order:1 expired", "closed 4002" + expired})
	p.b.AwaitLog("token has expired")
	if strings.Contains(p.b.Log(), stale) {
		p.Error("the log has a token")
	}
}
