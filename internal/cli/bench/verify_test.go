package bench

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// four is four pushes to two subscribers. One publisher sends 0 and 2, and the other 1 and 3.
var four = Pushes{Connections: 2, Channels: 1, Pushes: 4, Size: 40, Publishers: 2, Batch: 1}

func payload(n int) string { return string(newPayloads(four.Size).append(nil, n)) }

func inOrder(numbers ...int) (messages []string) {
	for _, n := range numbers {
		messages = append(messages, payload(n))
	}
	return messages
}

// scripted returns a server that accepts four pushes, and then sends its first subscriber the
// right messages and its second the given ones.
func scripted(t *testing.T, second []string) Target {
	t.Helper()
	var mu sync.Mutex
	scripts, pushes, published := [][]string{inOrder(0, 1, 2, 3), second}, 0, make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		if r.Method == http.MethodPost {
			if pushes++; pushes == four.Pushes {
				close(published)
			}
			mu.Unlock()
			return
		}
		script := scripts[0]
		scripts = scripts[1:]
		mu.Unlock()

		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer conn.Close()
		select {
		case <-published:
		case <-t.Context().Done():
		}
		for _, message := range script {
			_ = conn.WriteMessage(websocket.TextMessage, []byte(message))
		}
		_, _ = io.Copy(io.Discard, conn.NetConn())
	}))
	t.Cleanup(server.Close)
	return Target{URLs: []string{server.URL}, Dialect: Dialect{Bare: true}}
}

func TestASoundServerPasses(t *testing.T) {
	if _, err := runWork(t, scripted(t, []string{payload(0), strings.Join(inOrder(1, 2, 3), "\n")}), four); err != nil {
		t.Fatal(err)
	}
}

func TestAFaultyServerFails(t *testing.T) {
	for name, c := range map[string]struct {
		messages []string
		want     string
	}{
		"a repeat in place of a push": {inOrder(0, 1, 2, 2), "push 2 arrived after push 2"},
		"a publisher's order":         {inOrder(2, 1, 0, 3), "push 0 arrived after push 2"},
		"another subscriber's order":  {inOrder(1, 0, 2, 3), "different orders"},
		"a push that was not sent":    {inOrder(0, 1, 2, 4), "where it was not sent"},
		"a changed byte":              {[]string{payload(0)[:38] + `#"`}, "arrived changed"},
		"another push's data":         {[]string{payload(0)[:10] + payload(1)[10:]}, "arrived changed"},
		"a push cut short":            {[]string{payload(0)[:20]}, "arrived changed"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := runWork(t, scripted(t, c.messages), four)
			expectError(t, err, c.want)
		})
	}
}

func TestALostPushIsWaitedForAndCounted(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := Run(ctx, scripted(t, inOrder(0, 1, 3)), four, func(step string, done, _ int64) {
		if step == "delivering" && done == 7 {
			cancel()
		}
	})
	expectError(t, err, "delivering had reached 7 of 8")
}

func TestFaultyTasksFail(t *testing.T) {
	tracker := newTaskTracker(&run{began: time.Now()}, 2, func(n int) int { return n })
	frame := func(n int) []byte {
		return []byte(`{"type":"task","id":"` + strconv.Itoa(n) + `","data":` + string(tracker.payloads.append(nil, n)) + `}`)
	}
	_, err := tracker.read(1, frame(0))
	expectError(t, err, "not for them")

	for _, want := range []bool{true, false} {
		if got, err := tracker.read(0, frame(0)); err != nil || got.first != want {
			t.Errorf("got %+v, %v; want first to be %v", got, err, want)
		}
	}
	expectError(t, tracker.recordLateness([]time.Time{time.Now().Add(time.Second)}), "early")
}
