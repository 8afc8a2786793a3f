//go:build linux && long

package faults

import (
	"net/http"
	"testing"

	"github.com/thump/thump/test/faults/link"
	"github.com/thump/thump/test/harness"
)

func TestAnInboxTaskReachesAClientWhoseNodeWasCutOff(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	victim, other := r.nodes[1], r.nodes[0]
	s := victim.Dial("token=" + victim.Token("reader"))
	s.Until("subscribed")
	mend := cutFromRabbit(r, victim)
	victim.AwaitLog("rabbitmq is down")
	other.Post("/v1/tasks", harness.Object{"user": "reader", "id": "t", "inbox": true, "data": 0}).Want(http.StatusAccepted)
	awaitMetric(t, other.Node, "thump_task_attempts_total", 1)
	mend()
	if frame := s.Until("task"); frame.ID != "t" {
		t.Errorf("got %s", frame.Raw)
	}
}

func TestNodeStartsWithItsFirstURLSilent(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	victim := r.nodes[1]
	victim.toRabbit[0].BlackHole()
	r.restart(victim)
	r.awaitPush(r.load.Publish(victim.gateway, quiet, 1, 0), r.nodes[0].watcher, victim.watcher)
}

func TestRevocationsReachANodeThatIsCutOff(t *testing.T) {
	t.Parallel()
	for broker, links := range map[string]func(*node) []*link.Link{"rabbitmq": toRabbit, "redis": toRedis} {
		t.Run(broker, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, setup{})
			asked, victim := r.nodes[0], r.nodes[1]
			sockets, tokens := map[string]*harness.Socket{}, map[string]string{}
			for _, user := range []string{"disconnected", "revoked", "removed", "spared"} {
				tokens[user] = victim.Token(user, "room")
				sockets[user] = victim.Dial("channel=room&token=" + tokens[user])
				sockets[user].Sync()
			}

			mend := onLinks(links, (*link.Link).Cut)(r, victim)
			victim.AwaitLog(broker + " is down")
			asked.Post("/v1/users/disconnected/disconnect", nil).Want(http.StatusNoContent)
			asked.Post("/v1/users/revoked/disconnect", `{"revoke":true}`).Want(http.StatusNoContent)
			asked.Post("/v1/users/removed/unsubscribe", `{"channel":"room"}`).Want(http.StatusNoContent)
			// Revocations travel through Redis, so they do not wait for RabbitMQ's return.
			if broker == "redis" {
				mend()
			}
			for _, user := range []string{"disconnected", "revoked"} {
				if code := sockets[user].Closed(); code != 4003 {
					t.Errorf("the %s user was closed with %d, want 4003", user, code)
				}
			}
			if frame := sockets["removed"].Expect("unsubscribed"); frame.Channel != "room" {
				t.Errorf("the removed user got %s", frame.Raw)
			}
			mend()
			r.awaitService()

			if code := victim.Dial("token=" + tokens["revoked"]).Closed(); code != 4001 {
				t.Errorf("the revoked token was closed with %d, want 4001", code)
			}
			asked.Publish("room", "for those who are left")
			sockets["spared"].Expect("push")
			sockets["removed"].Send(`{"type":"subscribe","channel":"room"}`)
			if frame := sockets["removed"].Expect("error"); frame.Code != "forbidden" {
				t.Errorf("the removed user's old grant got %s", frame.Raw)
			}
		})
	}
}
