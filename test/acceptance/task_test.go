//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/thump/thump/test/harness"
)

type task struct {
	ID, State, User, Reason, Detail string
	Revision, Priority, Attempts    int
	Duplicate                       bool
	DueAt                           time.Time `json:"due_at"`
}

func schedule(n *harness.Node, fields object) (t task) {
	if _, ok := fields["data"]; !ok {
		fields["data"] = 0
	}
	n.Post("/v1/tasks", fields).Want(http.StatusAccepted).Decode(&t)
	return t
}

func awaitTask(t testing.TB, n *harness.Node, id, what string, done func(task) bool) (got task) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("task %s to be %s", id, what), func() bool {
		got = task{}
		n.Get("/v1/tasks/" + url.PathEscape(id)).Decode(&got)
		return done(got)
	})
	return got
}

func awaitState(t testing.TB, n *harness.Node, id, state string) task {
	t.Helper()
	return awaitTask(t, n, id, state, func(got task) bool { return got.State == state })
}

// outlast returns once a task that is due after the delay has reached a client of b, so that what
// was due before it has too.
func outlast(p pair, delay string) {
	channel := "public:" + p.name("clock")
	s := listen(p.b, channel)
	defer s.Close()
	schedule(p.a, object{"channel": channel, "delay": delay})
	s.Expect("push")
}

func TestTasksThatAreRetried(t *testing.T) {
	onPair(t, []string{"--retry-interval=300ms"}, aSilentClientGetsSixAttempts, anAckThroughAnyNodeStopsTheRetries,
		aDeadTaskSaysWhyAndCanBeRetried, nothingIsEarlyAndNoDelayWaitsForALongerOne, aTaskIsCancelledOrReplaced,
		aHeldTaskUsesNoAttempts, aScheduledBroadcastIsOnePushARevision)
}

// With the default interval, no second attempt comes within these.
func TestTasksThatAreSentOnce(t *testing.T) {
	onPair(t, []string{"--retry-interval=1h"}, pendingTasksGreetTheirUserByPriority, onlyTheOwnerAnswersTheCurrentRevision,
		idsAreUniqueInTheNamespace, tasksAreListedInPages, coreUsersAreListedInPages)
}

func aSilentClientGetsSixAttempts(p pair) {
	s := signIn(p.b, p.name("u"))
	id := schedule(p.a, object{"user": p.name("u"), "event": "e", "data": "<a>", "delay": 0.5}).ID
	for attempt := 1; attempt <= 6; attempt++ {
		equal(p, "frame", s.Expect("task").Raw, fmt.Sprintf(`{"type":"task","id":%q,"revision":1,"event":"e","attempt":%d,"data":%s}`, id, attempt, jsonOf("<a>")))
	}
	dead := awaitState(p, p.b, id, "dead")
	equal(p, "the end", fmt.Sprint(dead.Attempts, " ", dead.Reason, " ", kinds(s.Sync())), "6 unacked ")
}

func anAckThroughAnyNodeStopsTheRetries(p pair) {
	user := p.name("u")
	here, there := signIn(p.a, user), signIn(p.b, user)
	id := schedule(p.a, object{"user": user, "max_retries": 100}).ID
	for there.Expect("task").Attempt < 2 {
		continue
	}
	there.Send(object{"type": "ack", "id": id, "revision": 1, "ref": 1})
	there.Until("ok")
	done := awaitState(p, p.a, id, "done")
	equal(p, "frame", here.Until("task_end").Raw, `{"type":"task_end","id":"`+id+`","revision":1,"state":"done"}`)
	outlast(p, "1s")
	equal(p, "attempts", awaitState(p, p.a, id, "done").Attempts, done.Attempts)
	for _, frame := range here.Sync() {
		equal(p, "an attempt from before the ack", frame.Attempt <= done.Attempts, true)
	}
	refused(p, p.a.Delete("/v1/tasks/"+id), 409, "conflict", "delivered")
}

func aDeadTaskSaysWhyAndCanBeRetried(p pair) {
	user := p.name("u")
	id := schedule(p.a, object{"user": user, "max_retries": 2}).ID
	equal(p, "reason", awaitState(p, p.b, id, "dead").Reason, "offline")

	var retried task
	p.b.Post("/v1/tasks/"+id+"/retry", object{"hold": "1h"}).Want(http.StatusOK).Decode(&retried)
	equal(p, "retried", fmt.Sprint(retried.State, retried.Revision, retried.Attempts, retried.Reason), "pending2 0")
	refused(p, p.a.Post("/v1/tasks/"+id+"/retry", nil), 409, "conflict", "only a dead one")
	s := signIn(p.b, user)
	equal(p, "revision", s.Expect("task").Revision, 2)

	// A nack counts only while the task is pending, so a task that was quicker to die is run again.
	var dead task
	harness.Eventually(p, "a nack to come in time", func() bool {
		s.Send(object{"type": "nack", "id": id, "detail": "no room"})
		if dead = awaitState(p, p.a, id, "dead"); dead.Reason == "unacked" {
			p.a.Post("/v1/tasks/"+id+"/retry", nil).Want(http.StatusOK)
		}
		return dead.Reason != "unacked"
	})
	equal(p, "the end", fmt.Sprintf("%s %s %d", dead.Reason, dead.Detail, dead.Attempts), "nacked no room 3")
}

func nothingIsEarlyAndNoDelayWaitsForALongerOne(p pair) {
	user := p.name("u")
	s, due := signIn(p.b, user), map[string]time.Time{}
	equal(p, "state", schedule(p.a, object{"user": user, "delay": "365d"}).State, "scheduled")
	for _, ms := range []int{2500, 1279, 640, 333, 41, 9, 1} {
		delay := time.Duration(ms) * time.Millisecond
		earliest := time.Now().Add(delay)
		due[schedule(p.a, object{"user": user, "delay": delay.String(), "max_retries": 0}).ID] = earliest
		due[schedule(p.a, object{"user": user, "at": earliest.In(time.FixedZone("", 7200)), "max_retries": 0}).ID] = earliest
	}
	for len(due) > 0 {
		id := s.Expect("task").ID
		if early := time.Until(due[id]); early > 0 {
			p.Errorf("%s came %v early", id, early)
		}
		delete(due, id)
	}
}

func aTaskIsCancelledOrReplaced(p pair) {
	user := p.name("u")
	s := signIn(p.b, user)
	for _, id := range []string{"cancelled", "replaced"} {
		schedule(p.a, object{"user": user, "id": p.name(id), "delay": "1h", "data": "old"})
	}
	for range 2 {
		equal(p, "state", p.b.Delete("/v1/tasks/" + p.name("cancelled")).Want(http.StatusOK).Object()["state"], any("cancelled"))
	}
	schedule(p.b, object{"user": user, "id": p.name("replaced"), "data": "new", "replace": true})
	frame := s.Expect("task")
	equal(p, "frame", fmt.Sprint(frame.ID, frame.Revision, string(frame.Data)), p.name("replaced")+`2"new"`)
	refused(p, p.a.Delete("/v1/tasks/unknown"), 404, "not_found", "unknown")
}

func aHeldTaskUsesNoAttempts(p pair) {
	user := p.name("u")
	patient := schedule(p.a, object{"user": user, "hold": "1h", "max_retries": 100}).ID
	asPush := schedule(p.a, object{"user": user, "hold": "1h", "ack": false}).ID
	dead := awaitState(p, p.b, schedule(p.a, object{"user": user, "hold": "2s"}).ID, "dead")
	equal(p, "the end", fmt.Sprint(dead.Reason, dead.Attempts, time.Since(dead.DueAt) >= 2*time.Second), "offline0 true")
	equal(p, "attempts", awaitState(p, p.b, patient, "pending").Attempts, 0)

	s, seen := signIn(p.b, user), map[string]string{}
	for attempt := 0; attempt < 2 || len(seen) < 2; {
		frame := s.Next()
		seen[frame.Type], attempt = frame.ID, max(attempt, frame.Attempt)
	}
	equal(p, "frames", seen, map[string]string{"task": patient, "push": asPush})
}

func aScheduledBroadcastIsOnePushARevision(p pair) {
	channel, id := "public:"+p.name(""), p.name("t")
	s := listen(p.b, channel)
	for revision := 1; revision <= 2; revision++ {
		schedule(p.a, object{"channel": channel, "id": id, "data": revision, "delay": 0.1, "replace": true})
		frame := s.Expect("push")
		equal(p, "push", fmt.Sprint(frame.ID, string(frame.Data), frame.Cursor != ""), fmt.Sprint(id, revision, "true"))
		awaitState(p, p.b, id, "done")
	}
	outlast(p, "700ms")
	equal(p, "further frames", kinds(s.Sync()), "")
}

func attempted(t task) bool { return t.Attempts > 0 }

func pendingTasksGreetTheirUserByPriority(p pair) {
	user := p.name("u")
	ordinary := schedule(p.a, object{"user": user})
	p.b.Put("/v1/core-users/" + user).Want(http.StatusNoContent)
	equal(p, "core", p.a.Get("/v1/users/" + user).Object()["core"], any(true))
	core, urgent, low := schedule(p.a, object{"user": user}), schedule(p.a, object{"user": user, "priority": 9}), schedule(p.a, object{"user": user, "priority": 1})
	p.b.Delete("/v1/core-users/" + user).Want(http.StatusNoContent)
	equal(p, "priorities", []int{core.Priority, schedule(p.a, object{"user": user, "delay": "1h"}).Priority}, []int{5, 0})

	want := []string{urgent.ID, core.ID, low.ID, ordinary.ID}
	for _, id := range want {
		awaitTask(p, p.a, id, "attempted", attempted)
	}
	outlast(p, "500ms") // so that the attempts' own frames have passed
	s := signIn(p.b, user)
	for _, id := range want {
		equal(p, "task", s.Expect("task").ID, id)
		equal(p, "attempts", awaitState(p, p.a, id, "pending").Attempts, 1)
	}
	p.a.Delete("/v1/tasks/" + low.ID).Want(http.StatusOK)
	equal(p, "state", s.Expect("task_end").State, "cancelled")
}

func onlyTheOwnerAnswersTheCurrentRevision(p pair) {
	user, id := p.name("u"), p.name("t")
	schedule(p.a, object{"user": user, "id": id, "delay": "1h"})
	schedule(p.a, object{"user": user, "id": id, "replace": true})
	for _, s := range []*harness.Socket{signIn(p.b, "stranger"), listen(p.b, "public:a")} {
		s.Send(object{"type": "ack", "id": id})
		denied(p, s, "forbidden", "token")
	}
	s := signIn(p.b, user)
	for _, step := range []struct {
		revision int
		state    string
	}{{1, "pending"}, {2, "done"}, {2, "done"}} {
		s.Send(object{"type": "ack", "id": id, "revision": step.revision})
		s.Until("ok")
		equal(p, "state", p.a.Get("/v1/tasks/" + id).Object()["state"], any(step.state))
	}
}

func idsAreUniqueInTheNamespace(p pair) {
	id := p.name("t")
	first := schedule(p.a, object{"user": 1, "id": id, "delay": "1h"})
	first.Duplicate = true
	equal(p, "the repeat", schedule(p.b, object{"user": "1", "id": id, "priority": 3}), first)
	refused(p, p.b.Post("/v1/tasks", object{"user": 2, "id": id, "data": 0}), 409, "conflict", "another target")
	refused(p, p.b.Post("/v1/tasks", []object{{"user": 2, "id": id + "2", "data": 0}, {"user": 2, "id": id, "data": 0}}), 409, "conflict", "item [1]")
	p.a.Get("/v1/tasks/" + id + "2").Want(http.StatusNotFound)
}

func tasksAreListedInPages(p pair) {
	user := p.name("u")
	var all, cancelled []string
	for i := range 7 {
		id := schedule(p.a, object{"user": user, "delay": "1h", "id": p.name(fmt.Sprint(9 - i))}).ID
		if all = slices.Insert(all, 0, id); i%2 == 0 {
			p.a.Delete("/v1/tasks/" + id).Want(http.StatusOK)
			cancelled = slices.Insert(cancelled, 0, id)
		}
	}
	for state, want := range map[string][]string{"": all, "cancelled": cancelled, "dead": nil} {
		var got []string
		for after, more := "", true; more; more = after != "" {
			var page struct {
				Tasks []task
				Next  string
			}
			p.b.Get("/v1/tasks?limit=2&user=" + user + "&state=" + state + "&after=" + after).Want(http.StatusOK).Decode(&page)
			for _, t := range page.Tasks {
				got = append(got, t.ID)
			}
			after = page.Next
		}
		equal(p, "tasks "+state, got, want)
	}
}

func coreUsersAreListedInPages(p pair) {
	for _, user := range []string{"2", "1", "3"} {
		p.a.Put("/v1/core-users/" + user).Want(http.StatusNoContent)
	}
	first := p.b.Get("/v1/core-users?limit=2").Object()
	second := p.b.Get("/v1/core-users?limit=1&after=" + first["next"].(string)).Object()
	equal(p, "users", fmt.Sprint(first["users"], second["users"]), "[1 2] [3]")
}

func TestFinishedTasksGoAfterTheirRetentionAndMakeRoom(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		n := cluster.Start()
		schedule(n, object{"user": "u", "id": "t", "delay": "1h"})
		harness.Eventually(t, "the task to be counted", func() bool { return n.Metric(`thump_tasks{state="scheduled"}`) == 1 })
		refused(t, n.Post("/v1/tasks", object{"user": "u", "data": 1}), 503, "unavailable", "--max-tasks")

		n.Delete("/v1/tasks/t").Want(http.StatusOK)
		awaitState(t, n, "t", "")
		equal(t, "counts", jsonOf(n.Get("/v1/status").Object()["tasks"]), `{"cancelled":0,"dead":0,"done":0,"pending":0,"scheduled":0}`)
		equal(t, "revision", schedule(n, object{"user": "another", "id": "t"}).Revision, 1)
	}, "--task-retention=500ms", "--max-tasks=1")
}

func TestChangingTheRetryIntervalInARollingRestartStrandsNoTask(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		nodes := slices.Compact([]*harness.Node{cluster.Start(), cluster.Start()})
		var ids []string
		for _, n := range nodes {
			for range 10 {
				ids = append(ids, schedule(n, object{"user": "u"}).ID)
			}
			n.Restart("--retry-interval=400ms")
		}
		for _, id := range ids {
			equal(t, "attempts", awaitState(t, nodes[0], id, "dead").Attempts, 6)
		}
	}, "--retry-interval=900ms")
}
