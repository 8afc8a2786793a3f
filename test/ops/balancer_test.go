//go:build unix

package ops

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/internal/testenv"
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
	addr := freeAddr(t)
	config := strings.NewReplacer("bind :8080", "bind "+addr, "thump1:8080", nodes[0], "thump2:8080", nodes[1], "thump3:8080", nodes[2]).
		Replace(readFile(t, harness.Root(t), "deploy", "haproxy.cfg"))
	p := start(t, exec.Command(testenv.Program(t, "haproxy"), "-db", "-n", "100", "-f", writeFile(t, config)))
	testenv.Require(t, p.Await(func() error {
		_, err := harness.At(t, "http://"+addr).Do(t.Context(), http.MethodGet, "/healthz", nil)
		return err
	}))
	return "http://" + addr, p.log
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

	harness.Eventually(t, "a WebSocket in the log", func() bool { return strings.Contains(log(), "GET /ws 101") })
	if strings.Contains(log(), token) {
		t.Errorf("a token is in the log:\n%s", log())
	}
}
