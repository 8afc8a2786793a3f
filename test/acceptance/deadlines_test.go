//go:build unix && long

package acceptance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// In these tests a client must act before one of the node's deadlines, or the test waits for one.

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

func TestSlowStreamResumesAfterTheLastEventThatItGot(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--max-unsent=1MiB", "--history-bytes=64MiB")
	s, _ := openStream(n, "channel=public:a", 1)
	// The rest of a closed stream waits only seconds for its reader, so reading starts at the close.
	pushes := 0
	for ; n.Metric(`thump_connections_dropped_total{reason="slow"}`) == 0; pushes++ {
		n.Post("/v1/pushes", object{"channel": "public:a", "id": pushes, "data": strings.Repeat("x", 100_000)}).Want(http.StatusOK)
	}
	closes := 0
	for next := 0; next < pushes; {
		if frame := s.Next(); frame.Type == "close" {
			contains(t, frame.Raw, "4008")
			closes++
			s, _ = openStream(n, "channel=public:a", 1, "Last-Event-ID", s.LastID)
		} else {
			equal(t, "id", frame.ID, fmt.Sprint(next))
			next++
		}
	}
	equal(t, "closes", closes, 1)
}

func TestAClientThatAnswersPingsOutlastsOneThatDoesNot(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--ping-interval=1s")
	answering := listen(n, "public:a")
	silent, err := n.Connect(t.Context(), "", nil)
	testenv.Require(t, err)
	silent.SetPingHandler(func(string) error { return nil })
	equal(t, "close code", harness.NewSocket(t, silent).Closed(), 1001)
	answering.Sync()
}

func TestASlowReaderOfALatestChannel(t *testing.T) {
	onPair(t, []string{harness.ConfigFlag(t, `channels: [{match: "public:ticker:*", latest: true}]`)}, aSlowPhoneSkipsStalePrices)
}

func aSlowPhoneSkipsStalePrices(p pair) {
	const channel, orders, prices = "public:ticker:oil", "public:orders", 8000
	phone, err := p.b.Connect(p.Context(), "channel="+channel+"&channel="+orders, nil)
	testenv.Require(p, err)
	defer phone.Close()
	read := func() harness.Frame {
		frame, err := harness.ReadFrame(phone)
		testenv.Require(p, err)
		return frame
	}
	equal(p, "the start", kinds([]harness.Frame{read(), read(), read()}), "hello subscribed subscribed")

	witness, batch := listen(p.b, orders), make([]object, 100)
	for i := range batch {
		batch[i] = object{"channel": channel, "data": strings.Repeat("x", 1000)}
	}
	for range prices / len(batch) {
		p.a.Post("/v1/pushes", batch).Want(http.StatusOK)
	}
	newest := p.a.Publish(channel, "newest")
	p.a.Publish(orders, "shipped")
	witness.Expect("push")

	before := 0
	for shipped, current := false, false; !shipped || !current; {
		frame := read()
		equal(p, frame.Raw, frame.Type, "push")
		shipped, current = shipped || frame.Channel == orders, current || frame.Cursor == newest
		if !shipped {
			before++
		}
	}
	p.Logf("%d of %d prices came before the order's update", before, prices)
	if before > prices/10 { // what the sockets' buffers hold
		p.Errorf("want a tenth at most")
	}
}

func TestTasksThatAreCalledOffJustBeforeTheyAreDue(t *testing.T) {
	onPair(t, []string{"--retry-interval=300ms"}, cancelledAndReplacedTasksAreNeverSent)
}

func cancelledAndReplacedTasksAreNeverSent(p pair) {
	user := p.name("u")
	s := signIn(p.b, user)
	for _, id := range []string{"cancelled", "later", "sooner"} {
		schedule(p.a, object{"user": user, "id": p.name(id), "delay": "4s", "data": "old"})
	}
	p.b.Delete("/v1/tasks/" + p.name("cancelled")).Want(http.StatusOK)
	schedule(p.b, object{"user": user, "id": p.name("later"), "delay": "1h", "replace": true})
	schedule(p.b, object{"user": user, "id": p.name("sooner"), "data": "new", "replace": true, "max_retries": 0})
	frame := s.Expect("task")
	equal(p, "frame", fmt.Sprint(frame.ID, frame.Revision, string(frame.Data)), p.name("sooner")+`2"new"`)
	outlast(p, "4.5s")
	equal(p, "further frames", kinds(s.Sync()), "")
}
