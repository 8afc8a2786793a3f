//go:build unix

package ops

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/haproxy"
	"github.com/thump/thump/test/harness"
	"github.com/thump/thump/test/nginx"
)

// A balancer runs a configuration of deploy before three nodes, and returns its URL and its log.
type balancer func(t *testing.T, nodes []string) (url string, log func() string)

func startNginx(t *testing.T, nodes []string) (string, func() string) {
	proxy := nginx.New(t, nodes...)
	return proxy.URL, proxy.Log
}

func startHAProxy(t *testing.T, nodes []string) (string, func() string) {
	proxy := haproxy.New(t, nodes)
	return proxy.URL, proxy.Log
}

func TestDeployedBalancers(t *testing.T) {
	t.Parallel()
	for name, startBalancer := range map[string]balancer{"nginx": startNginx, "haproxy": startHAProxy} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testBalancer(t, startBalancer)
		})
	}
}

func testBalancer(t *testing.T, startBalancer balancer) {
	c := harness.NewCluster(t)
	nodes := map[string]*harness.Node{}
	var addrs []string
	for _, name := range []string{"a", "b", "c"} {
		nodes[name] = c.Start("--node-name", name)
		addrs = append(addrs, nodes[name].Addr)
	}
	url, log := startBalancer(t, addrs)
	front := harness.At(t, url)
	token := front.Token("ann")

	// Clients are spread. The Origin is allowed only if the node sees the Host that the client sent.
	sockets := map[string]*harness.Socket{}
	for range 3 {
		conn, err := front.Connect(t.Context(), "channel=public:ops&token="+token,
			http.Header{"Host": {"push.example.com:8443"}, "Origin": {"https://push.example.com:8443"}})
		testenv.Require(t, err)
		socket := harness.NewSocket(t, conn)
		sockets[socket.Expect("hello").Node] = socket
		for socket.Until("subscribed").Channel != "public:ops" {
			continue
		}
	}
	if len(sockets) != 3 {
		t.Fatalf("three clients went to %d nodes", len(sockets))
	}
	cursor := front.Publish("public:ops", "before")
	for _, socket := range sockets {
		socket.Until("push")
	}
	front.Get("/v1/channels/a%2Fb/history").Want(http.StatusOK)
	big := harness.Object{"channel": "big", "volatile": true, "data": strings.Repeat("x", 200_000)}
	front.Post("/v1/pushes", []any{big, big, big, big, big, big}).Want(http.StatusOK)

	expectLargestToken(t, front)
	stream := testStream(t, front, token)

	// A node stops. Its client resumes elsewhere, and no request fails.
	nodes["a"].Stop()
	if code := sockets["a"].Closed(); code != websocket.CloseServiceRestart {
		t.Errorf("closed with %d, want 1012", code)
	}
	for range 6 {
		front.Publish("public:ops", "after")
	}
	resumed := front.Dial("channel=public:ops&since[public:ops]=" + cursor + "&token=" + token)
	for range 6 {
		if got := resumed.Until("push"); string(got.Data) != `"after"` {
			t.Fatalf("got %s", got.Raw)
		}
	}

	stream.Close()
	harness.Eventually(t, "a WebSocket and a stream in the log", func() bool {
		return strings.Contains(log(), "GET /ws 101") && strings.Contains(log(), "GET /sse 200")
	})
	if strings.Contains(log(), token) {
		t.Errorf("a token is in the log:\n%s", log())
	}
}

// testStream shows that events are not held back, even with a long URL, and that frames can be posted.
func testStream(t *testing.T, front harness.Endpoint, token string) *harness.Stream {
	stream := front.Stream("channel=public:events&token=" + token + "&padding=" + strings.Repeat("x", 40_000))
	for stream.Until("subscribed").Channel != "public:events" {
		continue
	}
	front.Publish("public:events", "small")
	stream.Expect("push")
	answer := front.Post("/sse?token="+token, harness.Object{"type": "history", "channel": "public:events"}).Want(http.StatusOK)
	if !strings.Contains(string(answer.Body), "small") {
		t.Errorf("history is %s", answer.Body)
	}
	return stream
}
