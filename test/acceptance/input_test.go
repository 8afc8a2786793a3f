//go:build unix

package acceptance

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

// writeThenRead sends a whole request before it reads, as the HTTP clients of Python and PHP do.
func writeThenRead(t *testing.T, n *harness.Node, path, headers, body string) (status int, answer string) {
	t.Helper()
	conn, err := net.Dial("tcp", n.Addr)
	testenv.Require(t, err)
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(harness.Patience))
	if !strings.Contains(headers, "Content-Length") && !strings.Contains(headers, "chunked") {
		headers += fmt.Sprintf("Content-Length: %d\r\n", len(body))
	}
	_, err = io.WriteString(conn, "POST "+path+" HTTP/1.1\r\nHost: thump\r\n"+headers+"\r\n"+body)
	testenv.Require(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testenv.Require(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testenv.Require(t, err)
	return response.StatusCode, string(text)
}

func TestBodiesAsClientsSendThem(t *testing.T) {
	t.Parallel()
	n := harness.Single(t)
	const key, asGzip = "Authorization: Bearer " + harness.APIKey + "\r\n", "Content-Encoding: gzip\r\n"
	const push, history = `{"channel":"public:a","id":"zipped","data":1}`, `{"type":"history","channel":"public:a"}`
	large := strings.Repeat(" ", 15<<20)
	for _, c := range []struct {
		name, path, headers, body string
		status                    int
		says                      string
	}{
		{"gzip", "/v1/pushes", key + asGzip, gzipped(push), 200, `"zipped"`},
		{"codings on two lines", "/v1/tokens", key + "Content-Encoding: identity\r\n" + asGzip, gzipped(`{"user":1}`), 200, "token"},
		{"gzip to a stream", "/sse", asGzip, gzipped(history), 200, `"zipped"`},
		{"a charset as the coding", "/v1/pushes", key + "Content-Encoding: UTF-8\r\n", push, 200, `"zipped"`},
		{"another coding", "/v1/pushes", key + "Content-Encoding: br\r\n", "\x8b\x0a\x80", 400, `\"br\" is not supported`},
		{"gzip cut short", "/v1/pushes", key + asGzip, gzipped(push)[:30], 400, "cut short"},
		{"inflates too far", "/v1/pushes", key + asGzip, gzipped(large), 413, "8 MiB"},
		{"a frame inflates too far", "/sse", asGzip, gzipped(large[:1<<20]), 413, "inflates"},
		{"too large", "/v1/pushes", key, large, 413, "8 MiB"},
		{"too large in chunks", "/v1/pushes", key + "Transfer-Encoding: chunked\r\n", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(large), large), 413, "8 MiB"},
		{"waits to send", "/v1/pushes", key + "Expect: 100-continue\r\nContent-Length: 999999999\r\n", "", 413, "8 MiB"},
		{"waits to send a little too much", "/v1/pushes", key + "Expect: 100-continue\r\nContent-Length: 9999999\r\n", "", 413, "8 MiB"},
		{"a frame that is too large", "/sse", "", large, 413, "--max-client-message"},
		{"large with no key", "/v1/pushes", "", large, 401, "Authorization"},
		{"large to no route", "/v1/push", key, large, 404, "no such route"},
		{"a proxy's credential first", "/v1/pushes", "Authorization: Basic cHJveHk6MQ==\r\n" + key, push, 200, `"zipped"`},
	} {
		if status, answer := writeThenRead(t, n, c.path, c.headers, c.body); status != c.status || !strings.Contains(answer, c.says) {
			t.Errorf("%s: got %d %.200s", c.name, status, answer)
		}
	}
	harness.Eventually(t, "no bytes in flight", func() bool { return n.Metric("thump_http_in_flight_bytes") == 0 })
}

func TestCredentialsAreReadOrReported(t *testing.T) {
	t.Parallel()
	n := harness.Single(t)
	token := n.Token("ann")
	const subprotocol = "Sec-Websocket-Protocol"
	for _, c := range []struct {
		query  string
		header http.Header
		user   string
		unread string
	}{
		{query: "access_token=" + token, user: "ann"},
		{query: "token=&token=" + token, user: "ann"},
		{query: "access_token=for-a-gateway&token=" + token, user: "ann"},
		{header: http.Header{"Authorization": {"Basic cHJveHk6MQ==", "bearer  " + token}}, user: "ann"},
		{query: "token=" + token, header: http.Header{"Authorization": {"Basic cHJveHk6MQ=="}, subprotocol: {"thump.v1, bearer."}}, user: "ann"},
		{header: http.Header{subprotocol: {"thump.v1", "bearer." + token}}, user: "ann"},
		{query: "token=&v=2"},
		{header: http.Header{"Authorization": {token}}, unread: "the header Authorization"},
		{header: http.Header{"Authorization": {"JWT " + token}}, unread: "the header Authorization"},
		{header: http.Header{subprotocol: {"thump.v1", "access_token, " + token}}, unread: "a subprotocol"},
		{query: "accessToken=opaque", unread: "the parameter accessToken"},
		{query: "t=" + token, unread: "the query"},
		{query: token, unread: "the query"},
	} {
		conn, err := n.Connect(t.Context(), "channel=public:a&"+c.query, c.header)
		testenv.Require(t, err)
		s := harness.NewSocket(t, conn)
		equal(t, fmt.Sprint(c), s.Expect("hello").User, c.user)
		if c.unread != "" {
			denied(t, s, "unauthorized", c.unread)
		}
		s.Expect("subscribed")
	}
	equal(t, "the user of a stream", n.Stream("access_token="+token).Expect("hello").User, "ann")
	stream := n.Endpoint
	stream.APIKey = ""
	unread := stream.Stream("jwt=" + token)
	unread.Expect("hello")
	contains(t, unread.Expect("error").Message, "the parameter jwt")
	n.AwaitLog("its credential is not read")
	if strings.Contains(n.Log(), token) {
		t.Error("a token is in the log")
	}
}

func TestSpellingsOfAPath(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--pusher-app-id=1", "--pusher-key=key", "--pusher-secret=0123456789abcdef", "--allowed-origins=file://")
	base := strings.TrimSuffix(n.WS, "/ws")
	for path, first := range map[string]string{"/ws/": "hello", "//ws": "hello", "/app/key/": "pusher:connection_established"} {
		at := n.Endpoint
		at.WS = base + path
		conn, err := at.Connect(t.Context(), "protocol=7", http.Header{"Origin": {"file://"}})
		testenv.Require(t, err)
		_, frame, _ := conn.ReadMessage()
		_ = conn.Close()
		contains(t, string(frame), first)
	}
	n.Post("//v1/pushes/", object{"channel": "a/", "data": "kept"}).Want(http.StatusOK)
	contains(t, string(n.Get("/v1/channels/a%2F/history/").Want(http.StatusOK).Body), "kept")
	n.Get("/healthz/").Want(http.StatusOK)
	n.Get("/v1/pushes/").Want(http.StatusMethodNotAllowed)
	equal(t, "a name that ends in a slash", n.Delete("/v1/groups/a/").Want(http.StatusOK).Object()["group"], any("a/"))
	n.Get("/v1/channels//history").Want(http.StatusBadRequest)

	extension := "chrome-extension://" + strings.Repeat("a", 32)
	if _, err := n.Connect(t.Context(), "", http.Header{"Origin": {extension}}); err == nil {
		t.Error("an origin that is not listed was let in")
	}
	n.AwaitLog(extension)
}

func TestPropertiesAsLibrariesSetThem(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t)
	n := cluster.Start()
	s, rabbit := listen(n, "public:a"), dialRabbit(t, cluster)
	pushOf := func(id string) string { return jsonOf(object{"channel": "public:a", "id": id, "data": 1}) }

	rabbit.publish("push", amqp.Publishing{ContentEncoding: "zstd"}, "\x28\xb5\x2f\xfd")
	rabbit.publish("push", amqp.Publishing{ContentEncoding: "gzip:UTF-8"}, gzipped(pushOf("spring")))
	rabbit.publish("push", amqp.Publishing{ContentEncoding: "utf-8"}, pushOf("kombu"))
	equal(t, "pushes", s.Expect("push").ID+" "+s.Expect("push").ID, "spring kombu")
	contains(t, fmt.Sprint(rabbit.take("invalid").Headers["x-thump-error"]), `"zstd" is not supported`)
	rabbit.send(cluster.Namespace+".broadcast", "", amqp.Publishing{ContentEncoding: "gzip"}, gzipped(pushOf("broadcast")))
	equal(t, "the broadcast", s.Expect("push").ID, "broadcast")

	dueIn := func(id string, timestamp time.Time) time.Duration {
		rabbit.publish("task", amqp.Publishing{MessageId: id, Timestamp: timestamp, ContentEncoding: "gzip"}, gzipped(`{"user":1,"data":1,"delay":"PT1H"}`))
		var task struct {
			DueAt time.Time `json:"due_at"`
		}
		harness.Eventually(t, "the task", func() bool { return n.Get("/v1/tasks/"+url.PathEscape(id)).Status == http.StatusOK })
		n.Get("/v1/tasks/" + url.PathEscape(id)).Decode(&task)
		return time.Until(task.DueAt).Round(10 * time.Minute)
	}
	equal(t, "with a timestamp of 0", dueIn("unset", time.Unix(0, 0)), time.Hour)

	// Time in the queue is nobody's fault.
	n.Stop()
	rabbit.publish("task", amqp.Publishing{MessageId: "waited", Timestamp: time.Now().Add(-20 * time.Minute)}, `{"user":1,"data":1,"delay":"1h"}`)
	n.Restart()
	harness.Eventually(t, "the task that waited", func() bool { return n.Get("/v1/tasks/waited").Status == http.StatusOK })
	equal(t, "a warning", strings.Contains(n.Log(), "publisher's clock"), false)

	// The node blames a publisher only once it has seen the queue empty.
	harness.Eventually(t, "a warning", func() bool {
		time.Sleep(500 * time.Millisecond) // tries without a pause would keep the queue from being empty
		equal(t, "with an old timestamp", dueIn(rand.Text(), time.Now().Add(-20*time.Minute)), 40*time.Minute)
		return strings.Contains(n.Log(), "publisher's clock")
	})
}

func TestEachWebhookSecretSigns(t *testing.T) {
	t.Parallel()
	secrets := []string{"whsec_bmV3LXNlY3JldC0wMTIzNDU2Nzg5", "whsec_b2xkLXNlY3JldC0wMTIzNDU2Nzg5"}
	verdicts := make(chan error, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, secret := range secrets {
			verifier, _ := standardwebhooks.NewWebhook(secret)
			verdicts <- verifier.Verify(body, r.Header)
		}
	}))
	defer receiver.Close()
	n := harness.Single(t, "--webhook-url", receiver.URL, "--webhook-secret", strings.Join(secrets, ","))
	n.Post("/v1/tasks", object{"channel": "a", "data": 1}).Want(http.StatusAccepted)
	harness.Eventually(t, "the call", func() bool { return len(verdicts) >= len(secrets) })
	for range secrets {
		testenv.Require(t, <-verdicts)
	}
}

func TestAnObjectWithAMillionFieldsIsRefusedCheaply(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--max-client-message=8MiB")
	fields := strings.Repeat(`,"a":0`, 1_000_000) + "}"
	cheap := func(route string, send func()) {
		before := n.Metric("go_memstats_alloc_bytes_total")
		send()
		// Reading the bytes takes a few times their size, and listing the fields would take fifty.
		if allocated := n.Metric("go_memstats_alloc_bytes_total") - before; allocated > 8*float64(len(fields)) {
			t.Errorf("%s allocated %.0f bytes", route, allocated)
		}
	}
	for _, path := range []string{"/v1/pushes", "/v1/tasks", "/v1/tokens", "/v1/users/ann/disconnect"} {
		cheap(path, func() {
			refused(t, n.Post(path, `{"user":"ann"`+fields), http.StatusBadRequest, "invalid", "over 100 fields")
		})
	}
	cheap("a list of grants", func() {
		body := `{"user":"ann","channels":["a"` + strings.Repeat(`,"a"`, 1_000_000) + "]}"
		refused(t, n.Post("/v1/tokens", body), http.StatusBadRequest, "invalid", "over 32 KiB")
	})
	s := signIn(n, "ann")
	cheap("a frame", func() {
		s.Send(`{"type":"ping"` + fields)
		denied(t, s, "invalid", "over 100 fields")
	})
	cheap("a token", func() {
		s.Send(object{"type": "refresh", "token": n.Sign(object{"sub": "ann", "a": make([]int, 1_000_000)})})
		denied(t, s, "forbidden", "over 32 KiB")
	})
}
