//go:build unix

package acceptance

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

const latestChannel = "public:price"

func startLatest(t *testing.T) *harness.Node {
	t.Helper()
	return harness.Single(t, "--compress", harness.ConfigFlag(t, `channels: [{match: "public:price", latest: true}]`))
}

// publishValues publishes more than sockets hold, even deflated. The last has the id "39".
func publishValues(n *harness.Node) {
	noise := make([]byte, 150_000)
	_, _ = rand.Read(noise)
	for i := range 40 {
		n.Post("/v1/pushes", object{"channel": latestChannel, "id": fmt.Sprint(i), "data": base64.StdEncoding.EncodeToString(noise)}).Want(http.StatusOK)
	}
}

// A lazySocket reads only when it is asked to, unlike a [harness.Socket].
type lazySocket struct {
	t    *testing.T
	conn *websocket.Conn
}

func dialLazily(t *testing.T, n *harness.Node, deflate bool) lazySocket {
	t.Helper()
	conn, response, err := (&websocket.Dialer{EnableCompression: deflate}).DialContext(t.Context(), n.WS+"?channel="+latestChannel, nil)
	testenv.Require(t, err)
	_ = response.Body.Close()
	t.Cleanup(func() { _ = conn.Close() })
	return lazySocket{t, conn}
}

func (s lazySocket) Next() harness.Frame {
	s.t.Helper()
	_ = s.conn.SetReadDeadline(time.Now().Add(harness.Patience))
	frame, err := harness.ReadFrame(s.conn)
	testenv.Require(s.t, err)
	return frame
}

func (s lazySocket) Until(frameType string) harness.Frame {
	s.t.Helper()
	for {
		if frame := s.Next(); frame.Type == frameType {
			return frame
		}
	}
}

func TestAVolatilePushDisplacesNoValue(t *testing.T) {
	t.Parallel()
	n := startLatest(t)
	query := "channel=" + latestChannel
	clients := map[string]interface{ Until(string) harness.Frame }{
		"a WebSocket": dialLazily(t, n, false), "a WebSocket that deflates": dialLazily(t, n, true),
		"a stream with ids": n.Stream(query), "a stream without": n.Stream(query + "&ids=0"),
	}
	for _, c := range clients {
		c.Until("subscribed")
	}
	publishValues(n)
	n.Post("/v1/pushes", object{"channel": latestChannel, "id": "volatile", "volatile": true, "data": 0}).Want(http.StatusOK)
	for name, c := range clients {
		var last string
		for id := c.Until("push").ID; id != "volatile"; id = c.Until("push").ID {
			last = id
		}
		equal(t, "the last value of "+name, last, "39")
	}
}

func TestSubscribingAgainConfirmsNoValueThatHasYetToCome(t *testing.T) {
	t.Parallel()
	n := startLatest(t)
	s := dialLazily(t, n, false)
	s.Until("subscribed")
	publishValues(n)
	testenv.Require(t, s.conn.WriteJSON(object{"type": "subscribe", "channel": latestChannel}))
	var cursor string
	frame := s.Next()
	for ; frame.Type == "push"; frame = s.Next() {
		cursor = frame.Cursor
	}
	equal(t, "the cursor of "+frame.Type, frame.Cursor, cursor)
}
