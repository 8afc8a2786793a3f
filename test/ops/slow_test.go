//go:build unix && long

package ops

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
	"github.com/thump/thump/test/nginx"
)

// These tests wait for timeouts and sweeps, race a deadline, or start a RabbitMQ of their own.

// A node that hangs loses its clients, so it is the one with the fewest.
func TestNginxSendsAReconnectPastAFrozenNode(t *testing.T) {
	t.Parallel()
	healthy, frozen := harness.Single(t), harness.Single(t)
	front := harness.At(t, nginx.New(t, healthy.Addr, frozen.Addr).URL)
	for range 6 {
		socket := front.Dial("")
		socket.Expect("hello")
	}
	frozen.Restart()
	frozen.Freeze()
	defer frozen.Thaw()

	// Each attempt ends before the next, as a client's does when it has had no answer.
	for attempt := range 8 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(attempt+1)*250*time.Millisecond)
		conn, err := front.Connect(ctx, "", nil)
		cancel()
		if err == nil {
			_ = conn.Close()
			return
		}
	}
	t.Fatal("every attempt went to the frozen node")
}

func TestIdleChannelsCostRedisNothingWhileOthersAreBusy(t *testing.T) {
	t.Parallel()
	const idle = 2000
	c, client := privateRedis(t)
	n := c.Start()
	subscribeToMany(n, "public:", idle, "")
	calls := func(command string) (count int) {
		_, _ = fmt.Sscanf(client.InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_"+command), "calls=%d", &count)
		return count
	}
	// Each sweep that finds changes reads them with XRANGE.
	sweep := func() {
		goal := calls("xrange") + 1
		harness.Eventually(t, "a sweep", func() bool {
			n.Publish("public:busy", 0)
			return calls("xrange") >= goal
		})
	}
	sweep()
	before := calls("get")
	sweep()
	sweep()
	if read := calls("get") - before; read >= idle {
		t.Errorf("two sweeps took %d reads of keys", read)
	}
}

func TestStatusHasTheLastCountsWhileRedisIsBusy(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t)
	n := harness.NewClusterOn(t, testenv.AMQP(t), "redis://"+server.Addr).Start()
	n.Post("/v1/tasks", `{"user":"ann","data":1,"delay":"1h"}`).Want(http.StatusAccepted)
	n.Get("/v1/status").Want(http.StatusOK)

	admin := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer admin.Close()
	testenv.Require(t, admin.ClientPause(t.Context(), 1500*time.Millisecond).Err())
	var status struct {
		Brokers map[string]string
		Tasks   map[string]int
	}
	n.Get("/v1/status").Want(http.StatusOK).Decode(&status)
	if status.Brokers["redis"] != "up" || status.Tasks["scheduled"] != 1 {
		t.Errorf("got %+v", status)
	}
}

// One test, because a private RabbitMQ is slow to start.
func TestNodeWaitsForBrokersOverTLS(t *testing.T) {
	t.Parallel()
	cert, key := newCertificate(t)
	amqpAddr, redisAddr := freeAddr(t), freeAddr(t)
	amqpURL, redisURL := "amqps://guest:guest@"+amqpAddr+"/", "rediss://:hunter2@"+redisAddr
	distrusting := harness.NewClusterOn(t, amqpURL, redisURL)

	// Redis has no parameter for a private CA, so that goes by Go's own variable, which macOS ignores.
	addr := freeAddr(t)
	cmd := harness.Command(t, "serve", "--listen", addr, "--api-key", harness.APIKey, "--token-secret", harness.TokenSecret,
		"--amqp-url", amqpURL+"?cacertfile="+url.QueryEscape(cert), "--redis-url", redisURL)
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+cert)
	p, node := start(t, cmd), harness.At(t, "http://"+addr)
	for _, text := range []string{"msg=listening", "rabbitmq is down", "redis is down"} {
		p.awaitLog(text)
	}
	node.Get("/healthz").Want(http.StatusOK)

	testenv.PrivateRedis(t, "tls-port "+testenv.Port(redisAddr), "tls-cert-file "+cert, "tls-key-file "+key, "tls-auth-clients no", "requirepass hunter2")
	p.awaitLog("redis is back")
	node.Get("/readyz").Want(http.StatusServiceUnavailable)

	testenv.PrivateRabbit(t, "listeners.ssl.1 = "+amqpAddr, "ssl_options.certfile = "+cert, "ssl_options.keyfile = "+key, "ssl_options.verify = verify_none")
	p.awaitLog("msg=ready")
	expectPush(t, node, node)
	socket := node.Dial("token=" + node.Token("ann"))
	node.Post("/v1/tasks", harness.Object{"user": "ann", "data": 1, "delay": "50ms"}).Want(http.StatusAccepted)
	socket.Until("task")

	n := distrusting.Launch()
	harness.Eventually(t, "both certificates to be refused", func() bool { return strings.Count(n.Log(), "certificate signed by unknown authority") >= 2 })
	expectWaiting(t, n, "rabbitmq")
	expectWaiting(t, n, "redis")
}

func TestRefusalsOfAKeyDoNotFloodTheLog(t *testing.T) {
	t.Parallel()
	withKeys(t, func(t *testing.T, n *harness.Node) {
		for range 30 {
			keyNamed("orders").on(n.Endpoint).Get("/v1/nodes").Want(http.StatusForbidden)
		}
		if warnings := strings.Count(n.Log(), `beyond its key's limits" key=orders`); warnings < 10 || warnings == 30 {
			t.Errorf("%d warnings for 30 refusals", warnings)
		}
	})
}
