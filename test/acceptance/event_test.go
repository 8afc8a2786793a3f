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
	seen := map[string]bool{} // an event that is slow to be confirmed is sent again
	expect := func(want string) {
		d, got := rabbit.take("mine"), event{}
		for seen[d.MessageId] {
			d = rabbit.take("mine")
		}
		seen[d.MessageId] = true
		testenv.Require(t, json.Unmarshal(d.Body, &got))
		equal(t, "event", []string{got.String(), d.RoutingKey, d.MessageId}, []string{want, got.Type, got.ID})
	}

	s := signIn(n, "u")
	expect("user.online u")
	schedule(n, object{"user": "u", "id": "a", "retry": []string{"1h"}})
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
		n.AwaitLog("the webhook is down")
		n.Kill()
		n.Restart()
		hook.status.Store(0)
		hook.await("task.dead b", "task.done a")
	}, "--retry-interval=100ms")
}
