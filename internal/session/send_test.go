package session_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/session"
	"github.com/thump/thump/internal/session/auth"
)

func sender(n *servicestest.Node, user string) *servicestest.Client {
	c := n.Connect(n.Token(user, auth.Grant{Channels: model.Patterns{"*"}, Send: model.Patterns{"room:*"}}, time.Hour))
	n.Must(c.Join("room:1", ""))
	return c
}

func countPushes(c *servicestest.Client) int {
	synctest.Wait()
	return strings.Count(strings.Join(c.Frames(), "\n"), "push ")
}

func TestWhoMaySendWhere(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann, anonymous := sender(n, "ann"), n.Connect("")
		n.Must(anonymous.Join("public:a", ""))
		n.Must(ann.Join("order:1", ""))
		n.Must(ann.Join("order:2", n.Token("ann", auth.Grant{Channel: "order:2", Send: model.Patterns{"order:2"}}, time.Minute)))
		send := func(c *servicestest.Client, channel string) error {
			return c.Publish(channel, "client-typing", []byte("1"))
		}

		n.Must(send(ann, "room:1"))
		n.Must(send(ann, "order:2"))
		wantCode(t, send(ann, "room:2"), model.Forbidden, "subscribe first")
		wantCode(t, send(ann, "order:1"), model.Forbidden, "send claim")
		wantCode(t, send(ann, "@all"), model.Forbidden, "only a backend")
		wantCode(t, send(ann, "@me"), model.Forbidden, "only a backend")
		wantCode(t, send(anonymous, "public:a"), model.Forbidden, "send claim")
		wantCode(t, ann.Publish("room:1", "paid", []byte("1")), model.Invalid, `"client-"`)

		time.Sleep(2 * time.Minute) // the channel token expires, and the subscription stays by the other
		wantCode(t, send(ann, "order:2"), model.Forbidden, "send claim")
	})
}

func TestAFloodOfSendsIsRefusedAndDelaysNoPush(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		listener, accepted := sender(n, "listener"), 0
		var refusal error
		for flooders := []*servicestest.Client{sender(n, "a"), sender(n, "b"), sender(n, "c")}; refusal == nil; accepted++ {
			refusal = flooders[accepted%3].Publish("room:1", "client-x", []byte("1"))
		}
		wantCode(t, refusal, model.Limit, "too many messages")

		n.Publish("room:1", "backend") // no time passes here
		if before := countPushes(listener); before > 500 || !strings.Contains(strings.Join(listener.Frames(), " "), "push backend") {
			t.Errorf("the backend's push did not come among the first %d", before)
		}
		time.Sleep(time.Second)
		if got := countPushes(listener); got != accepted {
			t.Errorf("%d pushes came, want %d", got, accepted)
		}
	})
}

func TestOneConnectionSendsOnlySoManyBytes(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann, large := sender(n, "ann"), []byte(strings.Repeat("1", 60<<10))
		for range 4 {
			n.Must(ann.Publish("room:1", "client-x", large))
		}
		wantCode(t, ann.Publish("room:1", "client-x", large), model.Limit, "64 KiB a second")
		n.Must(sender(n, "bob").Publish("room:1", "client-x", large))
		time.Sleep(time.Second)
		n.Must(ann.Publish("room:1", "client-x", large))
	})
}

func TestRequestsForHistoryWaitUntilTheClientHasRoom(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.Publish("room:1", "old")
		ann, answers := sender(n, "ann"), make(chan error, 100)
		synctest.Wait() // for the sending of pending tasks, which would take a turn
		ann.Pause = time.Second
		ask := func(channel string) error {
			return ann.ReadHistory(session.HistoryRequest{Channel: channel, Limit: 10}, func(_ session.History, err error) { answers <- err })
		}
		wantCode(t, ask("room:2"), model.Forbidden, "subscribe first")
		for range 16 {
			n.Must(ask("room:1"))
		}
		wantCode(t, ask("room:1"), model.Limit, "read their answers first")

		time.Sleep(1500 * time.Millisecond)
		if len(answers) != 1 {
			t.Fatalf("%d answers, want one", len(answers))
		}
		n.Must(<-answers)
		n.Must(ann.Session.Unsubscribe("room:1"))
		wantCode(t, <-answers, model.Forbidden, "subscribe first")
	})
}
