//go:build linux && long

package faults

import (
	"cmp"
	"net/http"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// An absence is a client that has left two channels: one with a push, and one that has had none.
type absence struct {
	redis   *testenv.RedisServer
	a, b    *harness.Node
	cursors map[string]string
}

func leave(t *testing.T, conf ...string) absence {
	t.Parallel()
	s := absence{redis: testenv.PrivateRedis(t, conf...), cursors: map[string]string{}}
	cluster := harness.NewClusterOn(t, sharedRabbit(t).URL, s.redis.URL)
	s.a, s.b = cluster.Start(), cluster.Start()
	s.cursors["public:used"] = s.a.Publish("public:used", 0)
	socket := s.b.Dial("channel=public:unused")
	s.cursors["public:unused"] = socket.Until("subscribed").Cursor
	socket.Close()
	return s
}

func (s absence) publish(n *harness.Node, data ...int) {
	for channel := range s.cursors {
		for _, one := range data {
			n.Publish(channel, one)
		}
	}
}

// resume publishes push 4 at b, and wants the client to get the frames with these data, or "reset".
func (s absence) resume(t *testing.T, want ...string) {
	t.Helper()
	for channel, cursor := range s.cursors {
		harness.Eventually(t, "push 4 to be accepted", func() bool {
			return s.b.Post("/v1/pushes", harness.Object{"channel": channel, "id": "four", "data": 4}).Status == http.StatusOK
		})
		socket := s.b.Dial("since[" + channel + "]=" + cursor)
		socket.Until("subscribed")
		for _, data := range want {
			if frame := socket.Next(); cmp.Or(string(frame.Data), frame.Type) != data {
				t.Fatalf("got %s, want %s of %s", frame.Raw, data, want)
			}
		}
		s.b.Publish(channel, 5)
		if frame := socket.Expect("push"); string(frame.Data) != "5" {
			t.Errorf("got %s, want push 5", frame.Raw)
		}
		if got := s.b.Get("/v1/channels/" + channel + "/history?since=" + cursor).Object()["reset"]; got != (want[0] == "reset") {
			t.Errorf("the history of %s says reset: %v", channel, got)
		}
	}
}

func (s absence) crashRedis(t *testing.T) {
	s.redis.Kill()
	testenv.Require(t, s.redis.Start())
}

func TestARollbackResetsAClientThatWasAway(t *testing.T) {
	s := leave(t)
	command(t, s.redis, "SAVE")
	s.publish(s.a, 1, 2, 3)
	s.crashRedis(t)
	s.resume(t, "reset")
	if kept := s.b.Get("/v1/channels/public:used/history").Object()["pushes"].([]any); len(kept) != 3 {
		t.Errorf("history has %v, want pushes 0, 4 and 5", kept)
	}
}

func TestARollbackResetsAlsoIfNoNodeThatKnewIsLeft(t *testing.T) {
	s := leave(t)
	command(t, s.redis, "SAVE")
	s.b.Stop()
	s.publish(s.a, 1, 2, 3)
	s.a.Kill()
	s.crashRedis(t)
	s.b.Restart()
	s.resume(t, "reset")
}

func TestACleanRestartOfRedisResetsNobody(t *testing.T) {
	s := leave(t, "save 86400 1")
	s.publish(s.a, 1, 2, 3)
	s.a.Stop()
	testenv.Require(t, s.redis.Stop())
	testenv.Require(t, s.redis.Start())
	s.resume(t, "1", "2", "3", "4")
}

func TestACrashThatLostNothingResetsNobody(t *testing.T) {
	s := leave(t, "appendonly yes", "appendfsync always")
	s.publish(s.a, 1, 2, 3)
	s.crashRedis(t)
	s.resume(t, "1", "2", "3", "4")
}
