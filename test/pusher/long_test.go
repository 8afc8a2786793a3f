//go:build unix && long

package pusher

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestNoCloseOfThumpsOwnStopsAClientForGood(t *testing.T) {
	t.Parallel()
	s := newStage(t, harness.NewSingle(t), "--max-unsent=600KiB", "--max-connections=3", "--client-rate=1", "--client-burst=5")
	mobile, flooder := s.connect(s.b, shop), s.connect(s.b, shop)
	slow, response, err := websocket.DefaultDialer.Dial("ws://"+s.b.Addr+"/app/shop-key?protocol=7", nil)
	testenv.Require(t, err)
	defer response.Body.Close()
	defer slow.Close()

	overCapacity := client{Socket: s.dial(s.b, "/app/shop-key?protocol=7", nil), stage: s}
	overCapacity.expectError(4100, "--max-connections")
	s.equal(overCapacity.Closed(), 4100)

	testenv.Require(t, slow.WriteJSON(object{"event": "pusher:subscribe", "data": object{"channel": "firehose"}}))
	harness.Eventually(t, "the slow client to be closed", func() bool {
		s.call(shop.post("/events", object{"name": "e", "channel": "firehose", "data": strings.Repeat("x", 250<<10)})).Want(http.StatusOK)
		return s.a.Metric(`thump_connections_dropped_total{reason="slow"}`) > 0
	})
	for err == nil {
		_, _, err = slow.ReadMessage()
	}
	s.equal(harness.CloseCode(err), 4100)

	for range 6 {
		flooder.Send(`{"event":"pusher:pong"}`)
	}
	s.equal(flooder.Closed(), 4100)

	s.b.Stop()
	s.equal(mobile.Closed(), 4200)
}

func TestAClientThatAnswersOnlyControlPingsStays(t *testing.T) {
	t.Parallel()
	s := newStage(t, harness.NewSingle(t), "--ping-interval=1s")
	mobile := s.connect(s.b, shop)
	deaf, response, err := websocket.DefaultDialer.Dial("ws://"+s.b.Addr+"/app/shop-key?protocol=7", nil)
	testenv.Require(t, err)
	defer response.Body.Close()
	defer deaf.Close()
	harness.Eventually(t, "a client that answers none to be closed", func() bool {
		return s.a.Metric(`thump_connections_dropped_total{reason="silent"}`) > 0
	})
	mobile.expectNothing()
}

func TestCountsMembersAndWatchlistsFollowAKilledNode(t *testing.T) {
	t.Parallel()
	s := newStage(t, harness.NewCluster(t))
	doomed, counter, member := s.connect(s.b, counted), s.connect(s.a, counted), s.connect(s.a, counted)
	doomed.signIn(object{"id": "doomed"})
	doomed.subscribe("presence-room")
	doomed.subscribe("room")
	counter.subscribe("room")
	counter.awaitCount(2)
	member.signIn(object{"id": "member", "watchlist": []string{"doomed"}})
	s.contains(member.expect("pusher_internal:watchlist_events"), `"online"`)
	member.subscribe("presence-room")

	s.b.Kill()
	counter.awaitCount(1)
	news := member.Next().Raw + member.Next().Raw
	s.contains(news, "member_removed")
	s.contains(news, "offline")
}
