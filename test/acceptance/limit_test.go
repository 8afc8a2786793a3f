//go:build unix

package acceptance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestABadFrameIsAnErrorOrACloseCode(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--max-channels=2")
	s := listen(n, "public:a")
	for frame, says := range map[string]string{
		`hello`:                            "not valid JSON",
		`[]`:                               "not a JSON object",
		`{}`:                               "type is required",
		`{"type":"publish"}`:               `"publish" is unknown`,
		`{"type":"subscribe"}`:             "channel is required",
		`{"type":"subscribe","channel":5}`: "must be a string",
	} {
		s.Send(frame)
		denied(t, s, "invalid", says)
	}
	subscribe(s, "public:b")
	s.Send(`{"type":"subscribe","channel":"public:c"}`)
	denied(t, s, "limit", "--max-channels")

	for code, send := range map[int]func(*websocket.Conn) error{
		1003: func(c *websocket.Conn) error { return c.WriteMessage(websocket.BinaryMessage, []byte("{}")) },
		1007: func(c *websocket.Conn) error { return c.WriteMessage(websocket.TextMessage, []byte("\xff")) },
		1009: func(c *websocket.Conn) error { return c.WriteMessage(websocket.TextMessage, make([]byte, 65<<10)) },
	} {
		bad := n.Dial("")
		testenv.Require(t, send(bad.Conn))
		equal(t, "close code", bad.Closed(), code)
	}
	n.Publish("public:a", 1)
	s.Expect("push")
}

func TestAcksOfTasksDoNotCountAgainstTheRate(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--client-rate=1", "--client-burst=3")
	s := signIn(n, "u")
	for range 20 {
		n.Post("/v1/tasks", object{"user": "u", "data": 1}).Want(http.StatusAccepted)
		s.Send(object{"type": "ack", "id": s.Until("task").ID})
		s.Until("ok")
	}
	for range 100 {
		_ = s.Conn.WriteJSON(object{"type": "ack", "id": "never sent"})
	}
	equal(t, "close code", s.Closed(), 1008)
}

func TestAFullNodeRefusesUntilAClientLeaves(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--max-connections=1")
	s := listen(n, "public:a")
	_, response, _ := websocket.DefaultDialer.Dial(n.WS, nil)
	equal(t, "refusal", fmt.Sprint(response.StatusCode, " ", response.Header.Get("Retry-After")), "503 1")
	s.Close()
	harness.Eventually(t, "room for a client", func() bool {
		conn, err := n.Connect(t.Context(), "", nil)
		return err == nil && conn.Close() == nil
	})
}

func TestAClientThatStopsReadingIsClosedAndResumesAtItsOwnPace(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--max-unsent=1MiB")
	frozen, err := n.Connect(t.Context(), "channel=public:a", nil)
	testenv.Require(t, err)
	defer frozen.Close()
	_, _ = harness.ReadFrame(frozen)
	first, _ := harness.ReadFrame(frozen)

	healthy, sent := listen(n, "public:a"), 0
	for ; n.Metric(`thump_connections_dropped_total{reason="slow"}`) == 0; sent++ {
		n.Publish("public:a", strings.Repeat("x", 200<<10))
		healthy.Expect("push")
	}
	equal(t, "close code", harness.NewSocket(t, frozen).Closed(), 4008)

	// The replay is several times what may be unsent.
	s := resume(n, "public:a", first.Cursor)
	s.Expect("subscribed")
	for range sent {
		s.Expect("push")
	}
}

func TestAClientThatAnswersNoPingIsClosed(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--ping-interval=1s")
	answering := listen(n, "public:a")
	silent, err := n.Connect(t.Context(), "", nil)
	testenv.Require(t, err)
	silent.SetPingHandler(func(string) error { return nil })
	equal(t, "close code", harness.NewSocket(t, silent).Closed(), 1001)
	answering.Sync()
}

func TestARequestThatNeverFinishesIsEndedAndDisturbsNobody(t *testing.T) {
	t.Parallel()
	n := harness.Single(t)
	const post = "POST /v1/pushes HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer " + harness.APIKey + "\r\nContent-Length: "
	answers := map[net.Conn]string{}
	for request, answer := range map[string]string{
		"GET /ws HTTP/1.1\r\nHo": "",
		post + "100\r\n\r\n{":    "did not arrive whole",
		post + "9000000\r\n\r\n": "too_large",
	} {
		conn, err := net.Dial("tcp", n.Addr)
		testenv.Require(t, err)
		defer conn.Close()
		fmt.Fprint(conn, request)
		conn.SetDeadline(time.Now().Add(harness.Patience))
		answers[conn] = answer
	}
	n.Publish("public:a", 1)
	for conn, want := range answers {
		got, err := io.ReadAll(conn)
		testenv.Require(t, err)
		contains(t, string(got), want)
	}
}
