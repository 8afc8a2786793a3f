package task_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/local"
	"github.com/thump/thump/internal/task"
)

const interval = 30 * time.Second

func want(t *testing.T, got model.Task, state model.State, attempts int, reason model.Reason) {
	t.Helper()
	if got.State != state || got.Attempts != attempts || got.Reason != reason {
		t.Fatalf("got %+v, want %s after %d attempts, for the reason %q", got, state, attempts, reason)
	}
}

func TestATaskIsSentWhenDueAndRetriedUntilItDies(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann := n.ConnectAs("ann")
		n.AddTasks(`{"user":"ann","id":"t","data":0,"delay":"3h","max_retries":1}`)
		time.Sleep(3*time.Hour - time.Millisecond)
		ann.Want()
		time.Sleep(time.Millisecond)
		ann.Want("task t 1")
		time.Sleep(interval)
		ann.Want("task t 2")
		time.Sleep(interval)
		ann.Want()
		want(t, n.Task("t"), model.Dead, 2, "unacked")
	})
}

func TestAnAckEndsTheTaskOnEveryConnection(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		first, second := n.ConnectAs("ann"), n.ConnectAs("ann")
		synctest.Wait()
		n.AddTasks(`{"user":"ann","id":"t","data":0}`)
		first.Want("task t 1")
		first.Answer(task.Answer{TaskRef: model.TaskRef{ID: "t"}}, n.Must)
		time.Sleep(time.Hour)
		second.Want("task t 1", "end t done")
		want(t, n.Task("t"), model.Done, 1, "")
	})
}

func TestAHeldTaskUsesNoAttemptUntilItsUserConnects(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.AddTasks(`[{"user":"ann","id":"low","data":0,"hold":"3h"},{"user":"ann","id":"high","data":0,"hold":"3h","priority":9},
			{"user":"ann","id":"brief","data":0,"hold":"1h"}]`)
		time.Sleep(2 * time.Hour)
		want(t, n.Task("low"), model.Pending, 0, "")
		want(t, n.Task("brief"), model.Dead, 0, "offline")
		n.ConnectAs("ann").Want("task high 1", "task low 1")
	})
}

func TestATaskForAChannelBecomesOnePush(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		c := n.Connect("")
		n.Must(c.Join("public:a", ""))
		n.AddTasks(`{"channel":"public:a","id":"t","data":0,"delay":5}`)
		time.Sleep(time.Hour)
		c.Want("subscribed public:a", "push t")
		want(t, n.Task("t"), model.Done, 1, "")
	})
}

func TestAnOutageOfTheStoreUsesNoAttempt(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann := n.ConnectAs("ann")
		n.AddTasks(`{"user":"ann","id":"t","data":0,"delay":5,"max_retries":0}`)
		synctest.Wait()
		n.StoreDown.Store(true)
		time.Sleep(10 * interval)
		ann.Want()
		n.StoreDown.Store(false)
		time.Sleep(time.Second)
		// The reconciler may race the worker, and an attempt may then come twice.
		if got := slices.Compact(ann.Frames()); !slices.Equal(got, []string{"task t 1"}) {
			t.Errorf("got %q", got)
		}
		want(t, n.Task("t"), model.Pending, 1, "")
	})
}

func TestANodeThatStartsRunsTheTasksOnRecord(t *testing.T) {
	records := local.NewMemoryRecords()
	shared := func(c *services.Config) { c.Records = unjournaled{records} }
	servicestest.Run(t, func(_ *testing.T, n *servicestest.Node) { n.AddTasks(`{"user":"ann","id":"t","data":0,"delay":5}`) }, shared)
	servicestest.Run(t, func(_ *testing.T, n *servicestest.Node) {
		ann := n.ConnectAs("ann")
		time.Sleep(5 * time.Second)
		ann.Want("task t 1")
	}, shared)
}

// unjournaled is records that can be shared by two bubbles, since nobody waits on their journal.
type unjournaled struct{ store.Records }

func (unjournaled) ReadJournal(ctx context.Context, _ store.JournalPosition) (store.JournalPage, error) {
	<-ctx.Done()
	return store.JournalPage{}, ctx.Err()
}
