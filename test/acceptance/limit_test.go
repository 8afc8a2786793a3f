//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"testing"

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

func TestAClientThatAnswersNoPingIsClosed(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--ping-interval=1s")
	silent, err := n.Connect(t.Context(), "", nil)
	testenv.Require(t, err)
	silent.SetPingHandler(func(string) error { return nil })
	equal(t, "close code", harness.NewSocket(t, silent).Closed(), 1001)
}
