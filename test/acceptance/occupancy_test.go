//go:build unix

package acceptance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// A watcher is a webhook for the events of occupancy. It keeps each once, as its type, channel and user.
type watcher struct {
	t     testing.TB
	flags []string

	mu    sync.Mutex
	seen  map[string]bool
	fresh []string
}

func newWatcher(t testing.TB) *watcher {
	w := &watcher{t: t, seen: map[string]bool{}}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.flags = []string{"--webhook-url=" + server.URL, "--webhook-secret=" + webhookSecret, configFlag(t, `
webhook-events: ["channel.*", "member.*"]
channels:
  - {match: "public:watched", occupancy: true}
  - {match: "public:watched:*", occupancy: true}
  - {match: "presence:watched", occupancy: true}
`)}
	return w
}

func configFlag(t testing.TB, yaml string) string {
	file := filepath.Join(t.TempDir(), "thump.yaml")
	testenv.Require(t, os.WriteFile(file, []byte(yaml), 0o600))
	return "--config=" + file
}

func (w *watcher) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var e struct {
		ID, Type string
		Data     struct{ Channel, User string }
	}
	err := json.NewDecoder(r.Body).Decode(&e)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && !w.seen[e.ID] {
		w.seen[e.ID], w.fresh = true, append(w.fresh, strings.TrimSpace(e.Type+" "+e.Data.Channel+" "+e.Data.User))
	}
}

// take waits for at least so many further events, and returns them sorted.
func (w *watcher) take(count int) (events []string) {
	w.t.Helper()
	harness.Eventually(w.t, fmt.Sprint(count, " events"), func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		events, w.fresh = append(events, w.fresh...), nil
		return len(events) >= count
	})
	slices.Sort(events)
	return events
}

func (w *watcher) await(want ...string) {
	w.t.Helper()
	equal(w.t, "events", w.take(len(want)), want)
}

func TestTheBackendHearsOfTheFirstAndLastSubscriber(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		w := newWatcher(t)
		a, b := cluster.Start(w.flags...), cluster.Start(w.flags...)
		first, ann := listen(a, "public:watched"), signIn(a, "ann", "presence:*")
		listen(a, "public:plain").Close()
		subscribe(ann, "presence:plain")
		subscribe(ann, "presence:watched")
		w.await("channel.occupied presence:watched", "channel.occupied public:watched", "member.joined presence:watched ann")

		// Another node still has a subscriber. An event for this close would come before those of the next.
		listen(b, "public:watched").Sync()
		first.Close()
		ann.Close()
		w.await("channel.vacated presence:watched", "member.left presence:watched ann")
	})
}

// redisCalls returns the commands about some channels that Redis runs during act, in scripts too.
func redisCalls(t *testing.T, server *testenv.RedisServer, channels string, act func()) (calls []string) {
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer client.Close()
	lines := monitorRedis(t, server)
	act()
	testenv.Require(t, client.Echo(t.Context(), "the end").Err())
	for lines.Scan() && !strings.Contains(lines.Text(), "the end") {
		if _, command, _ := strings.Cut(lines.Text(), "] "); strings.Contains(command, channels) {
			calls = append(calls, strings.ToLower(strings.Split(command, `"`)[1]))
		}
	}
	return calls
}

func monitorRedis(t *testing.T, server *testenv.RedisServer) *bufio.Scanner {
	conn, err := net.Dial("tcp", server.Addr)
	testenv.Require(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = conn.Write([]byte("MONITOR\r\n"))
	testenv.Require(t, err)
	lines := bufio.NewScanner(conn)
	lines.Scan()
	return lines
}

func TestAChannelWithoutOccupancyCostsRedisOnlyTheReadingOfItsHead(t *testing.T) {
	t.Parallel()
	server := testenv.PrivateRedis(t)
	w := newWatcher(t)
	n := harness.NewClusterOn(t, testenv.AMQP(t), server.URL, w.flags...).Start()
	listen(n, "public:watched:first").Sync() // loads the scripts
	visit := func(channel string) []string {
		return redisCalls(t, server, channel, func() {
			for _, s := range []*harness.Socket{listen(n, channel), listen(n, channel)} {
				s.Send(object{"type": "unsubscribe", "channel": channel})
				s.Expect("unsubscribed")
			}
			awaitSubscribers(t, n, channel, 0)
			listen(n, "public:watched:later").Sync() // is stored after whatever the visit has left to store
		})
	}
	// A check of all heads may fall into the visit, and reads the head again.
	equal(t, "commands", slices.Compact(slices.Sorted(slices.Values(visit("public:plain")))), []string{"evalsha", "get"})
	contains(t, strings.Join(visit("public:watched:now"), " "), "set")
}

// BenchmarkOccupancy has so many channels occupied at once, and waits for the webhook to hear of them all.
func BenchmarkOccupancy(b *testing.B) {
	for _, channels := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(channels), func(b *testing.B) {
			w := newWatcher(b)
			n := harness.NewCluster(b, w.flags...).Start()
			for round := 0; b.Loop(); round++ {
				listenToMany(n, fmt.Sprint("public:watched:", round, ":"), 0, channels)
				equal(b, "events", len(w.take(channels)), channels)
			}
		})
	}
}
