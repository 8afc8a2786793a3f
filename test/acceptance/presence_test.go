//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/thump/thump/test/harness"
)

func TestPresenceAndControl(t *testing.T) {
	onPair(t, nil, aUserIsOneMemberHoweverManyTabs, aDisconnectIsNoBan, aRevokedTokenHasNoWayBack, anUnsubscribeOutlastsOldGrants)
}

func members(n *harness.Node, channel string) string {
	return strings.TrimSpace(string(n.Get("/v1/channels/" + channel + "/presence").Want(http.StatusOK).Body))
}

func awaitConnections(t testing.TB, n *harness.Node, user string, want float64) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(user, " to have connections: ", want), func() bool {
		got := n.Get("/v1/users/" + user).Object()
		return got["connections"] == want && got["online"] == (want > 0)
	})
}

func aUserIsOneMemberHoweverManyTabs(p pair) {
	const channel = "presence:tabs"
	watcher := signIn(p.a, "ann", channel)
	equal(p, "members", subscribe(watcher, channel).Members, []harness.Member{{User: "ann"}})

	token := issue(p.a, object{"user": "bob", "channels": []string{channel}, "info": object{"name": "Bob"}})
	first, second := connect(p.b, token), connect(p.a, token)
	const both = `"members":[{"user":"ann"},{"user":"bob","info":{"name":"Bob"}}]`
	contains(p, subscribe(first, channel).Raw, both)
	contains(p, subscribe(second, channel).Raw, both)
	equal(p, "frame", watcher.Next().Raw, `{"type":"join","channel":"presence:tabs","user":"bob","info":{"name":"Bob"}}`)
	equal(p, "members", members(p.b, channel), "{"+both+"}")
	awaitConnections(p, p.a, "bob", 2)

	first.Close()
	awaitConnections(p, p.a, "bob", 1)
	subscribe(signIn(p.b, "cy", channel), channel)
	equal(p, "the next to join", watcher.Expect("join").User, "cy")
	second.Send(object{"type": "unsubscribe", "channel": channel})
	equal(p, "the next to leave", watcher.Expect("leave").User, "bob")
	second.Close()
	awaitConnections(p, p.b, "bob", 0)
}

func aDisconnectIsNoBan(p pair) {
	token, bystander := p.a.Token(p.name("u")), signIn(p.b, p.name("other"))
	here, there := connect(p.a, token), connect(p.b, token)
	p.a.Post("/v1/users/"+p.name("u")+"/disconnect", nil).Want(http.StatusNoContent)
	back := connect(p.b, token)
	equal(p, "close codes", []int{here.Closed(), there.Closed()}, []int{4003, 4003})
	subscribe(back, "public:a")
	bystander.Sync()
}

func aRevokedTokenHasNoWayBack(p pair) {
	user := p.name("u")
	old, oldPass := issue(p.a, object{"user": user, "channels": []string{"*"}}), issue(p.a, object{"user": user, "channel": "a"})
	s := connect(p.b, old)
	p.a.Post("/v1/users/"+user+"/disconnect", object{"revoke": true}).Want(http.StatusNoContent)
	fresh := issue(p.a, object{"user": user})
	equal(p, "close code", s.Closed(), 4003)
	for _, token := range []string{old, p.a.Sign(object{"sub": user, "exp": soon(3600)})} {
		equal(p, "close code", p.b.Dial("token="+token).Closed(), 4001)
	}

	s = connect(p.b, fresh)
	s.Send(object{"type": "refresh", "token": old})
	denied(p, s, "forbidden", "revoked")
	s.Send(object{"type": "subscribe", "channel": "a", "token": oldPass})
	denied(p, s, "forbidden", "revoked")
	s.Send(object{"type": "subscribe", "channel": "a", "token": issue(p.a, object{"user": user, "channel": "a"})})
	s.Expect("subscribed")
}

func anUnsubscribeOutlastsOldGrants(p pair) {
	user := p.name("u")
	old := p.a.Token(user, "room:*")
	s := connect(p.b, old)
	subscribe(s, "room:1")
	subscribe(s, "room:2")
	refused(p, p.a.Post("/v1/users/"+user+"/unsubscribe", nil), 400, "invalid", "channel is required")
	p.a.Post("/v1/users/"+user+"/unsubscribe", object{"channel": "room:1"}).Want(http.StatusNoContent)
	equal(p, "frame", s.Next().Raw, `{"type":"unsubscribed","channel":"room:1","reason":"removed"}`)

	for _, again := range []*harness.Socket{s, connect(p.a, old)} {
		again.Send(object{"type": "subscribe", "channel": "room:1"})
		denied(p, again, "forbidden", "removed")
	}
	p.a.Publish("room:2", 1)
	s.Expect("push")
	s.Send(object{"type": "refresh", "token": p.a.Token(user, "room:*")})
	s.Expect("ok")
	subscribe(s, "room:1")
}
