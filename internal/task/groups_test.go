package task_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/task"
)

// campaign returns a task with the id c for the users 0 to count-1.
func campaign(count int, fields string) string {
	users := make([]string, count)
	for i := range users {
		users[i] = fmt.Sprint(i)
	}
	return `{"id":"c","data":0,"users":[` + strings.Join(users, ",") + `]` + fields + `}`
}

func wantGroup(t *testing.T, n *servicestest.Node, scope model.Scope, want string) {
	t.Helper()
	count, err := n.Tasks.CountGroup(t.Context(), "c", scope)
	var got []string
	for _, state := range model.States {
		if count.States[state] > 0 {
			got = append(got, fmt.Sprint(count.States[state], " ", state))
		}
	}
	if count.Skipped > 0 {
		got = append(got, fmt.Sprint(count.Skipped, " skipped"))
	}
	if strings.Join(got, ", ") != want || (err != nil) != (want == "") {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestRepeatingACampaignAddsOnlyWhatIsMissing(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.AddTasks(`{"id":"c:1200","user":"other","data":0,"delay":"1h"}`)
		n.Must(n.Tasks.SetCore(t.Context(), "1400", true))
		for _, count := range []int{1500, 1500, 1600} {
			n.AddTasks(campaign(count, `,"delay":"1h"`))
			time.Sleep(5 * time.Second)
			wantGroup(t, n, nil, fmt.Sprint(count-1, " scheduled, 1 skipped"))
		}
		if first, core := n.Task("c:0"), n.Task("c:1400"); first.Revision != 1 || first.Priority != 0 || core.Priority != 5 || !core.DueAt.Equal(n.Task("c:1499").DueAt) {
			t.Errorf("got %+v and %+v", first, core)
		}
	}, func(c *services.Config) { c.Tasks.MaxTasks = 1601 })
}

func TestAGroupsCancelReachesTasksThatAreStillBeingRecorded(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		last := n.ConnectAs("2499")
		n.AddTasks(campaign(2500, `,"delay":"1ms"`))
		n.Must(n.Tasks.CancelGroup(t.Context(), model.Cancel{Group: "c"}, nil))
		time.Sleep(time.Minute)
		wantGroup(t, n, nil, "2500 cancelled")
		last.Want()

		n.AddTasks(`{"user":"2499","id":"after","group":"c","data":0}`)
		last.Want("task after 1")
	})
}

func TestAClosedGroupCancelsWhatItOvertook(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		wantGroup(t, n, nil, "")
		n.Must(n.Tasks.CancelGroup(t.Context(), model.Cancel{Group: "c", Close: time.Hour}, nil))
		n.Must(n.Tasks.CancelGroup(t.Context(), model.Cancel{Group: "c"}, nil))
		time.Sleep(59 * time.Minute)
		n.AddTasks(`{"user":"ann","group":"c","data":0}`)
		time.Sleep(2 * time.Minute)
		n.AddTasks(`{"user":"ann","group":"c","data":0}`)
		wantGroup(t, n, nil, "1 pending, 1 cancelled")
	})
}

func TestAScopeNeitherSeesNorChangesAnotherTargetsTasks(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ctx, orders := t.Context(), model.Scope{"order:*"}
		n.AddTasks(`[{"id":"own","channel":"order:1","group":"c","data":0,"delay":"1h"},{"id":"other","channel":"chat:1","group":"c","data":0,"delay":"1h"},
			{"id":"dead","user":"ann","group":"c","data":0,"max_retries":0}]`)
		time.Sleep(time.Minute)
		wantGroup(t, n, orders, "1 scheduled")
		wantGroup(t, n, model.Scope{"none"}, "")
		listed, _, err := n.Tasks.List(ctx, task.Filter{Scope: orders}, "", 10)
		retried, _ := n.Tasks.RetryAll(ctx, task.Filter{Group: "c", Scope: orders}, nil)
		if err != nil || len(listed) != 1 || listed[0].ID != "own" || retried != 0 {
			t.Errorf("listed %+v, %v; retried %d", listed, err, retried)
		}
		_, get := n.Tasks.Get(ctx, "other", orders)
		_, cancel := n.Tasks.Cancel(ctx, "other", orders)
		_, retry := n.Tasks.Retry(ctx, "dead", nil, orders)
		for _, err := range []error{get, cancel, retry} {
			if model.CodeOf(err) != model.NotFound {
				t.Errorf("got %v", err)
			}
		}

		n.Must(n.Tasks.CancelGroup(ctx, model.Cancel{Group: "c", Close: time.Hour}, orders))
		n.AddTasks(`[{"channel":"order:2","group":"c","data":0,"delay":"1h"},{"all":true,"group":"c","data":0,"delay":"1h"}]`)
		time.Sleep(time.Minute)
		wantGroup(t, n, nil, "2 scheduled, 1 dead, 2 cancelled")
	})
}

func TestOnlyTheTasksThatDiedInAnOutageRunAgain(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.AddTasks(`{"user":"ann","id":"before","group":"c","data":0,"max_retries":0}`)
		time.Sleep(time.Minute)
		outage := time.Now()
		n.AddTasks(`{"user":"ann","id":"expired","group":"c","data":0,"expires":1}`)
		n.AddTasks(campaign(450, `,"max_retries":0`))
		time.Sleep(time.Minute)
		count, err := n.Tasks.RetryAll(t.Context(), task.Filter{Reason: model.Offline, FinishedAfter: outage}, new(model.Day))
		if err != nil || count != 450 {
			t.Fatalf("got %d, %v", count, err)
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		wantGroup(t, n, nil, "450 pending, 2 dead")
	})
}

func TestATaskThatExpiresBeforeItsGroupsCancelReachesItIsCancelled(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.AddTasks(campaign(3, `,"inbox":true,"expires":5`))
		time.Sleep(time.Second)
		n.Must(n.Tasks.CancelGroupWithoutJob(t.Context(), "c"))
		time.Sleep(10 * time.Second)
		wantGroup(t, n, nil, "3 cancelled")
	})
}

func TestARetryDoesNotReviveWhatAGroupsCancelHasYetToReach(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ctx := t.Context()
		n.AddTasks(campaign(450, `,"max_retries":0`))
		time.Sleep(time.Minute)
		n.Must(n.Tasks.CancelGroupWithoutJob(t.Context(), "c"))

		_, refusal := n.Tasks.Retry(ctx, "c:0", nil, nil)
		count, err := n.Tasks.RetryAll(ctx, task.Filter{Reason: model.Offline}, nil)
		if model.CodeOf(refusal) != model.Conflict || count != 0 || err != nil {
			t.Errorf("one retry got %v; of all, %d were retried, with %v", refusal, count, err)
		}
	})
}

func TestASecondCancelOverrulesAReplaceThatWasAcceptedBeforeIt(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ctx := t.Context()
		n.AddTasks(`{"user":"ann","id":"t","data":0,"delay":"1h"}`)
		_, err := n.Tasks.Cancel(ctx, "t", nil)
		n.Must(err)
		replace, _, err := codec.Parser{MaxData: codec.MaxBody}.Tasks([]byte(`{"user":"ann","id":"t","data":0,"replace":true}`))
		n.Must(err)
		replace[0].Stamp, err = n.Tasks.Stamps(ctx, 1)
		n.Must(err)
		_, err = n.Tasks.Cancel(ctx, "t", nil)
		n.Must(err)
		_, err = n.Tasks.Add(ctx, replace)
		n.Must(err)
		want(t, n.Task("t"), model.Cancelled, 0, "")
	})
}

func TestAListThatEndsEarlyNamesNoTaskOutsideItsScope(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.AddTasks(`{"id":"own","channel":"order:1","data":0,"delay":"1h"}`)
		for i := range 21 {
			time.Sleep(time.Millisecond)
			n.AddTasks(strings.Replace(campaign(1000, `,"delay":"1h"`), `"c"`, fmt.Sprintf(`"secret%d"`, i), 1))
		}
		filter := task.Filter{Scope: model.Scope{"order:*"}}
		first, next, err := n.Tasks.List(t.Context(), filter, "", 10)
		n.Must(err)
		second, end, err := n.Tasks.List(t.Context(), filter, next, 10)
		n.Must(err)
		if len(first) != 0 || next == "" || strings.Contains(next, "secret") || len(second) != 1 || end != "" {
			t.Errorf("got %v and %q, then %v and %q", first, next, second, end)
		}
	})
}
