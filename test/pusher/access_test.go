//go:build unix

package pusher

import (
	"net/http"
	"testing"
	"time"

	"github.com/thump/thump/test/harness"
)

func TestTakingAccessAway(t *testing.T) {
	onStage(t, aRemovalHoldsAgainstAReplay, aRemovalReachesAConnectionThatNamesItsUserLater, everyDisconnectReachesEveryKindOfUser)
}

// identities are the ways in which a connection comes to be a user's.
var identities = map[string]func(c *client, user string){
	"signed-in": func(c *client, user string) { c.signIn(object{"id": user}) },
	"member":    func(c *client, user string) { c.subscribe("presence-of-"+user, member(user)) },
	"former-member": func(c *client, user string) {
		c.subscribe("presence-of-"+user, member(user))
		c.ask("pusher:unsubscribe", object{"channel": "presence-of-" + user})
		c.expectNothing()
	},
}

func member(user string) string { return jsonOf(object{"user_id": user}) }

func (s stage) remove(user, channel string) {
	s.Helper()
	s.a.Post("/v1/users/pusher:1:"+user+"/unsubscribe", object{"channel": "pusher:1:" + channel}).Want(http.StatusNoContent)
}

func (c *client) expectRefused(channel string, channelData ...string) {
	c.Helper()
	c.askToSubscribe(channel, channelData...)
	c.contains(c.expect("pusher:subscription_error"), "only a new connection")
	c.expectError(nil, "removed this user")
}

func aRemovalHoldsAgainstAReplay(s stage) {
	for kind, identify := range identities {
		user := s.name(kind)
		c, bystander := s.connect(s.b, shop), s.connect(s.b, shop)
		identify(c, user)
		identify(bystander, "not-"+user)
		bystander.subscribe("private-" + user)
		for channel, data := range map[string][]string{"private-" + user: nil, "presence-" + user: {member(user)}} {
			c.subscribe(channel, data...)
			s.remove(user, channel)
			s.contains(c.expect("pusher:subscription_error"), "removed")
			c.expectRefused(channel, data...)
		}
		s.trigger(shop, "private-"+user, "news")
		bystander.expect("news")
		c.expectNothing()

		again := s.connect(s.b, shop)
		identify(again, user)
		again.subscribe("private-" + user)
	}
}

func aRemovalReachesAConnectionThatNamesItsUserLater(s stage) {
	user, channel := s.name(""), s.name("private-")
	c := s.connect(s.b, shop)
	c.subscribe(channel)
	s.remove(user, channel)
	c.askToSignIn(object{"id": user})
	s.contains(c.expect("pusher:subscription_error"), "removed")
	c.expect("pusher:signin_success")
	c.expectRefused(channel)
}

func everyDisconnectReachesEveryKindOfUser(s stage) {
	disconnect := func(body object) func(string) {
		return func(user string) { s.a.Post("/v1/users/pusher:1:"+user+"/disconnect", body).Want(http.StatusNoContent) }
	}
	for way, end := range map[string]func(user string){
		"terminate":  func(user string) { s.answer(shop.post("/users/"+user+"/terminate_connections", object{})) },
		"disconnect": disconnect(object{}),
		"revoke":     disconnect(object{"revoke": true}),
	} {
		user := s.name(way)
		var known []*client
		for _, identify := range identities {
			c := s.connect(s.b, shop)
			identify(c, user)
			known = append(known, c)
		}
		inOtherApp := s.connect(s.b, counted)
		identities["member"](inOtherApp, user)
		// These two have their signatures, and hold them back until afterwards.
		signingIn, joining := s.connect(s.b, shop), s.connect(s.b, shop)

		end(user)
		for _, c := range known {
			s.equal(c.Closed(), 4009)
		}
		signingIn.askToSignIn(object{"id": user})
		joining.askToSubscribe("presence-"+user, member(user))
		for _, c := range []*client{signingIn, joining} {
			c.expectError(4100, "connect again")
			s.equal(c.Closed(), 4100)
		}
		inOtherApp.expectNothing()
		for _, identify := range identities { // it is no ban
			identify(s.connect(s.b, shop), user)
		}
	}
}

const limitedKeys = `
public-channels: "*"
keys:
  - {name: star, key: the-key-that-has-a-star, can: [push, task, read], channels: ["*", "pusher:*", "@me"]}
  - {name: app, key: the-key-that-has-the-app, can: [push, task, read], channels: ["pusher:7:*", "@me"]}
`

func TestAStarNeverIncludesAnAppEvenOnANodeThatLacksIt(t *testing.T) {
	t.Parallel()
	const channel, user = "pusher:7:private-a", "pusher:7:bob"
	n := harness.Single(t, harness.ConfigFlag(t, limitedKeys))
	s := stage{T: t}

	for key, allowed := range map[string]bool{"the-key-that-has-a-star": false, "the-key-that-has-the-app": true} {
		backend := n.Endpoint
		backend.APIKey = key
		for _, answer := range []harness.Response{
			backend.Post("/v1/pushes", object{"channel": channel, "data": 1}),
			backend.Post("/v1/tasks", object{"channel": channel, "data": 1, "delay": "1h"}),
			backend.Get("/v1/channels/" + channel + "/history"),
			backend.Get("/v1/users/" + user),
			backend.Get("/v1/users/" + user + "/timeline"),
		} {
			if allowed && answer.Status >= 300 || !allowed && answer.Status != http.StatusForbidden {
				t.Errorf("%s got %d %s", key, answer.Status, answer.Body)
			}
		}
	}

	for grant, want := range map[string]string{"": "error", "*": "error", "pusher:*": "error", "pusher:7:*": "subscribed"} {
		query := "channel=" + channel
		if grant != "" {
			query += "&token=" + n.Sign(object{"sub": "ann", "exp": time.Now().Add(time.Hour).Unix(), "channels": grant, "send": grant})
		}
		reader := n.Dial(query)
		frames := reader.Sync()
		s.equal(grant+" "+frames[len(frames)-1].Type, grant+" "+want)
		reader.Send(object{"type": "send", "channel": channel, "event": "client-x", "data": 1})
		s.equal(reader.Until("error").Code, "forbidden")
	}
	s.equal(n.Dial("token="+n.Token(user)).Closed(), 4001)
	n.Post("/v1/pushes", object{"channel": channel, "event": "pusher:error", "data": 1}).Want(http.StatusBadRequest)
}
