//go:build unix

package acceptance

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

const webhookSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// An endpoint is a backend's webhook. It keeps each event as its type and its task's id or its user.
type endpoint struct {
	t      *testing.T
	flags  []string
	status atomic.Int64 // what it answers instead of taking events, if not zero
	calls  atomic.Int64

	mu     sync.Mutex
	events map[string]string // by id
}

type event struct {
	ID, Type string
	Data     struct{ ID, User string }
}

func (e event) String() string {
	if strings.HasPrefix(e.Type, "task.") {
		return e.Type + " " + e.Data.ID
	}
	return e.Type + " " + e.Data.User
}

func newEndpoint(t *testing.T, events string) *endpoint {
	e := &endpoint{t: t, events: map[string]string{}}
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	e.flags = []string{"--webhook-url=" + server.URL + "/hook?key=" + harness.APIKey, "--webhook-secret=" + webhookSecret, "--webhook-events=" + events}
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.calls.Add(1)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // its node was killed
	}
	verifier, _ := standardwebhooks.NewWebhook(webhookSecret)
	var got event
	if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &got) != nil || r.URL.Path != "/hook" {
		e.t.Errorf("%s got %s: %v", r.URL.Path, body, err)
	}
	switch status := int(e.status.Load()); status {
	case 0:
		e.mu.Lock()
		defer e.mu.Unlock()
		e.events[got.ID] = got.String()
	case http.StatusGatewayTimeout:
		<-r.Context().Done()
	default:
		http.Redirect(w, r, "/elsewhere", status)
	}
}

func (e *endpoint) got() (events []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, event := range e.events {
		events = append(events, event)
	}
	slices.Sort(events)
	return events
}

// await waits for these events, in sorted order, and checks that there are no others.
func (e *endpoint) await(want ...string) {
	e.t.Helper()
	harness.Eventually(e.t, strings.Join(want, ", "), func() bool { return len(e.got()) >= len(want) })
	equal(e.t, "events", e.got(), want)
}

func TestEventsGoToTheExchangeWhateverTheWebhookDoes(t *testing.T) {
	t.Parallel()
	hook := newEndpoint(t, "*")
	hook.status.Store(http.StatusGatewayTimeout)
	cluster := harness.NewCluster(t, append(hook.flags, "--retry-interval=100ms")...)
	n, rabbit := cluster.Start(), dialRabbit(t, cluster)
	_, err := rabbit.QueueDeclare(cluster.Namespace+".mine", false, false, true, false, nil)
	testenv.Require(t, err)
	testenv.Require(t, rabbit.QueueBind(cluster.Namespace+".mine", "#", cluster.Namespace+".events", false, nil))
	expect := func(want string) {
		d, got := rabbit.take("mine"), event{}
		testenv.Require(t, json.Unmarshal(d.Body, &got))
		equal(t, "event", []string{got.String(), d.RoutingKey, d.MessageId}, []string{want, got.Type, got.ID})
	}

	s := signIn(n, "u")
	expect("user.online u")
	schedule(n, object{"user": "u", "id": "a", "max_retries": 100})
	s.Send(object{"type": "ack", "id": s.Expect("task").ID})
	expect("task.done a")
	schedule(n, object{"user": "u", "id": "b", "max_retries": 0})
	expect("task.dead b")
	s.Close()
	expect("user.offline u")
}

func TestAWebhookThatWasDownGetsEveryEventDespiteARestart(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		hook := newEndpoint(t, "task.*")
		hook.status.Store(http.StatusTemporaryRedirect)
		n := cluster.Start(hook.flags...)
		signIn(n, "u")
		schedule(n, object{"channel": "a", "id": "a"})
		schedule(n, object{"user": "v", "id": "b", "max_retries": 0})
		awaitState(t, n, "b", "dead")
		harness.Eventually(t, "retries", func() bool { return hook.calls.Load() >= 4 })
		equal(t, "log lines", strings.Count(n.Log(), "the webhook is down"), 1)
		n.Kill()
		n.Restart()
		hook.status.Store(0)
		hook.await("task.dead b", "task.done a")
	}, "--retry-interval=100ms")
}

func TestAReloadOrARollingRestartSendsNoOfflineEvent(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		hook := newEndpoint(t, "user.*")
		a, b := cluster.Start(hook.flags...), cluster.Start(hook.flags...)
		signIn(a, "stays").Close()
		awaitConnections(t, b, "stays", 0)
		s := signIn(a, "stays")
		hook.await("user.online stays")

		a.Stop()
		equal(t, "close code", s.Closed(), 1012)
		if cluster.IsSingle() {
			a.Restart()
		}
		signIn(b, "stays")
		// An offline event for the first user would come before this one's.
		signIn(b, "goes").Close()
		hook.await("user.offline goes", "user.online goes", "user.online stays")
	})
}

func TestTheUsersOfAKilledNodeLeaveUnlessTheyHaveAnotherTab(t *testing.T) {
	t.Parallel()
	const channel = "presence:a"
	hook := newEndpoint(t, "user.offline")
	cluster := harness.NewCluster(t, hook.flags...)
	doomed, survivor := cluster.Start("--node-name=doomed"), cluster.Start("--node-name=survivor")
	subscribe(signIn(doomed, "gone", channel), channel)
	subscribe(signIn(doomed, "tabs", channel), channel)
	s := signIn(survivor, "tabs", channel)
	subscribe(s, channel)
	contains(t, string(survivor.Get("/v1/nodes").Body), `"doomed"`)

	doomed.Kill()
	equal(t, "who left", s.Expect("leave").User, "gone")
	hook.await("user.offline gone")
	equal(t, "members", members(survivor, channel), `{"members":[{"user":"tabs"}]}`)
	awaitConnections(t, survivor, "tabs", 1)
	equal(t, "nodes", len(survivor.Get("/v1/nodes").Object()["nodes"].([]any)), 1)
}

func TestASingleNodeTellsWhoWentWithItsCrash(t *testing.T) {
	t.Parallel()
	hook := newEndpoint(t, "user.offline")
	n := harness.Single(t, hook.flags...)
	signIn(n, "gone")
	signIn(n, "back")
	n.Kill()
	n.Restart()
	signIn(n, "back")
	hook.await("user.offline gone")
	awaitConnections(t, n, "back", 1)
}

func TestANodeFrozenPastItsLeaseShowsItsUsersAgain(t *testing.T) {
	t.Parallel()
	const channel = "presence:a"
	cluster := harness.NewCluster(t)
	frozen, other := cluster.Start(), cluster.Start()
	sleeper, watcher := signIn(frozen, "sleeper", channel), signIn(other, "watcher", channel)
	subscribe(sleeper, channel)
	subscribe(watcher, channel)

	frozen.Freeze()
	equal(t, "who left", watcher.Expect("leave").User, "sleeper")
	awaitConnections(t, other, "sleeper", 0)
	frozen.Thaw()
	equal(t, "who joined", watcher.Expect("join").User, "sleeper")
	awaitConnections(t, other, "sleeper", 1)
	sleeper.Sync()
}
