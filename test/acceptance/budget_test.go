//go:build linux && long

package acceptance

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// peakMiB returns the most memory that the node has had resident.
func peakMiB(t *testing.T, n *harness.Node) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.Process().PID()))
	testenv.Require(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	testenv.Require(t, err)
	return kib >> 10
}

// largest returns a batch of almost 8 MiB whose items have these fields.
func largest(fields string) []byte {
	item := `{` + fields + `,"data":"` + strings.Repeat("x", 255<<10) + `"}`
	return []byte("[" + strings.Repeat(item+",", 31) + item + "]")
}

// atOnce makes 150 requests together. Each must get the status, or be told to try again.
func atOnce(t *testing.T, n *harness.Node, method, path string, body []byte, status int) (served int64) {
	var requests sync.WaitGroup
	var count atomic.Int64
	for range 150 {
		requests.Go(func() {
			switch r, err := n.Do(t.Context(), method, path, body); {
			case err == nil && r.Status == status:
				count.Add(1)
			case err != nil || r.Status != http.StatusServiceUnavailable || r.Header.Get("Retry-After") == "":
				t.Errorf("%s %s: got %d %.200s, %v", method, path, r.Status, r.Body, err)
			}
		})
	}
	requests.Wait()
	harness.Eventually(t, "the budget to be free", func() bool { return n.Metric("thump_http_in_flight_bytes") == 0 })
	t.Logf("%s %s: %d of 150 served, peak %d MiB", method, path, count.Load(), peakMiB(t, n))
	return count.Load()
}

func TestManyLargeRequestsAndAnswersStayWithinTheBudget(t *testing.T) {
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		cluster.Binary = harness.BinaryWithoutRace(t)
		n := cluster.Start()
		atOnce(t, n, http.MethodPost, "/v1/pushes", largest(`"channel":"large"`), http.StatusOK)
		tasks := largest(`"user":"ann","delay":"1h"`)
		atOnce(t, n, http.MethodPost, "/v1/tasks", tasks, http.StatusAccepted)
		harness.Eventually(t, "tasks to list", func() bool { return n.Post("/v1/tasks", tasks).Status == http.StatusAccepted })
		atOnce(t, n, http.MethodGet, "/v1/tasks", nil, http.StatusOK)

		if n.Metric("thump_http_overload_total") == 0 {
			t.Error("no request was refused")
		}
		if peak := peakMiB(t, n); peak >= 512 {
			t.Errorf("the node took %d MiB", peak)
		}
	})
}

// startRequest announces a body, and sends a part of it.
func startRequest(t *testing.T, n *harness.Node, announced, sent int) net.Conn {
	conn, err := net.Dial("tcp", n.Addr)
	testenv.Require(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /v1/pushes HTTP/1.1\r\nHost: thump\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		n.APIKey, announced, strings.Repeat(" ", sent))
	testenv.Require(t, err)
	return conn
}

func TestStalledSendersStarveNoSmallerRequest(t *testing.T) {
	t.Parallel()
	const size = 8 << 20
	n := harness.Single(t, "--max-in-flight=16MiB")
	for range 50 {
		startRequest(t, n, size, 1)
	}
	n.Post("/v1/pushes", largest(`"channel":"a"`)).Want(http.StatusOK)

	harness.Eventually(t, "the budget to be free", func() bool { return n.Metric("thump_http_in_flight_bytes") == 0 })
	stalled := startRequest(t, n, size, size-1)
	harness.Eventually(t, "the stalled body to count", func() bool { return n.Metric("thump_http_in_flight_bytes") == size })
	// One sender reads only when it has written everything, and one is answered before it has begun.
	for _, sent := range []int{size, 0} {
		answer, err := http.ReadResponse(bufio.NewReader(startRequest(t, n, size, sent)), nil)
		testenv.Require(t, err)
		equal(t, "the answer", answer.Status+" "+answer.Header.Get("Retry-After"), "503 Service Unavailable 1")
		testenv.Require(t, answer.Body.Close())
	}
	refused(t, n.Post("/v1/pushes", largest(`"channel":"a"`)), http.StatusServiceUnavailable, "unavailable", "--max-in-flight")
	n.Publish("a", strings.Repeat("x", 200<<10))

	testenv.Require(t, stalled.Close())
	harness.Eventually(t, "room again", func() bool { return n.Post("/v1/pushes", largest(`"channel":"a"`)).Status == http.StatusOK })
}
