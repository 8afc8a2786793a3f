package session_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/session"
)

const appUser = "pusher:1:bob"

func signed(channel, user string) session.Grant {
	return session.Grant{Channel: channel, Target: model.Target(channel), Signed: true, User: user}
}

func TestASignatureNeverOutlivesARemovalHoweverShortTokensAre(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		c := n.Connect("")
		n.Must(c.JoinWith(signed("a", appUser)))
		time.Sleep(time.Second)
		n.Must(n.Revocations.Unsubscribe(t.Context(), appUser, "a"))
		c.Want("subscribed a", "unsubscribed a removed")

		time.Sleep(time.Hour)
		wantCode(t, c.JoinWith(signed("a", "")), model.Forbidden, "only a new connection")
		n.Must(n.Connect("").JoinWith(signed("a", appUser)))
	}, func(c *services.Config) { c.MaxTokenTTL = time.Minute })
}

func TestAConnectionWithEverMoreUsersIsMadeToStartAfresh(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		c := n.Connect("")
		for i := range 2 {
			n.Must(c.JoinWith(signed("a", fmt.Sprint(appUser, i))))
		}
		wantCode(t, c.JoinWith(signed("a", appUser)), model.Unavailable, "connect again")
		c.Want("subscribed a", "subscribed a", "closed try again")
	}, func(c *services.Config) { c.Policy.MaxChannels = 1 })
}
