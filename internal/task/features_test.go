package task_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/task"
)

func TestTheGapsOfRetryGrowAndTheLastRepeats(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann := n.ConnectAs("ann")
		n.AddTasks(`{"user":"ann","id":"t","data":0,"delay":1,"retry":["1m","5m"],"max_retries":3}`)
		for i, gap := range []time.Duration{time.Second, time.Minute, 5 * time.Minute, 5 * time.Minute} {
			time.Sleep(gap - time.Millisecond)
			ann.Want()
			time.Sleep(time.Millisecond)
			ann.Want(fmt.Sprint("task t ", i+1))
		}
		time.Sleep(5 * time.Minute)
		want(t, n.Task("t"), model.Dead, 4, model.Unacked)
	})
}

func TestALateAckCountsUnlessTheTaskExpired(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.AddTasks(`[{"user":"ann","id":"late","data":0,"max_retries":0},{"user":"ann","id":"expired","data":0,"hold":"1d","expires":"10m"}]`)
		time.Sleep(10*time.Minute + 2*time.Second)
		ann := n.ConnectAs("ann")
		ann.Answer(task.Answer{TaskRef: model.TaskRef{ID: "late", Revision: 2}}, n.Must)
		want(t, n.Task("late"), model.Dead, 1, model.Offline)
		ann.Answer(task.Answer{TaskRef: model.TaskRef{ID: "late", Revision: 1}}, n.Must)
		ann.Answer(task.Answer{TaskRef: model.TaskRef{ID: "expired"}}, n.Must)
		ann.Want("end late done")
		want(t, n.Task("late"), model.Done, 1, "")
		want(t, n.Task("expired"), model.Dead, 0, model.Expired)
	})
}

func TestClientsAreToldWhenAnyTaskThatTheyShowExpires(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann := n.ConnectAs("ann")
		synctest.Wait()
		n.AddTasks(`[{"user":"ann","id":"pending","data":0,"retry":["1h"],"expires":"5m"},{"user":"ann","id":"dead","data":0,"max_retries":0,"expires":"10m"}]`)
		ann.Want("task pending 1", "task dead 1")
		time.Sleep(4 * time.Minute)
		want(t, n.Task("dead"), model.Dead, 1, model.Unacked)
		ann.Want()
		time.Sleep(2 * time.Minute)
		ann.Want("end pending dead")
		time.Sleep(5 * time.Minute)
		ann.Want("end dead dead")

		ann.Answer(task.Answer{TaskRef: model.TaskRef{ID: "dead"}}, n.Must)
		want(t, n.Task("dead"), model.Dead, 1, model.Unacked)
		n.Must(ann.Check([]model.TaskRef{{ID: "pending"}, {ID: "dead"}}))
		ann.Want("end pending dead", "end dead dead")
	})
}

func TestClientsAreToldWhenADeadTaskThatTheyShowIsCancelled(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann := n.ConnectAs("ann")
		synctest.Wait()
		n.AddTasks(`{"user":"ann","id":"t","data":0,"max_retries":0}`)
		time.Sleep(time.Minute)
		want(t, n.Task("t"), model.Dead, 1, model.Unacked)
		_, err := n.Tasks.Cancel(t.Context(), "t", nil)
		n.Must(err)
		ann.Want("task t 1", "end t cancelled")
	})
}

func TestAnAckForARemovedTaskLeavesANewOneWithItsID(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann := n.ConnectAs("ann")
		n.AddTasks(`{"user":"ann","id":"daily","data":0}`)
		yesterday := task.Answer{TaskRef: model.TaskRef{ID: "daily", Revision: 1, CreatedAt: n.Task("daily").CreatedAt}}
		ann.Answer(yesterday, n.Must)
		time.Sleep(model.Day + time.Minute)

		n.AddTasks(`{"user":"ann","id":"daily","data":0}`)
		ann.Answer(yesterday, n.Must)
		want(t, n.Task("daily"), model.Pending, 1, "")
		ends, err := n.Tasks.Ended(t.Context(), "ann", []model.TaskRef{yesterday.TaskRef})
		if err != nil || !slices.Equal(ends, []model.TaskEnd{{TaskRef: yesterday.TaskRef, State: model.Unknown}}) {
			t.Errorf("a check of the removed task gave %+v, %v", ends, err)
		}
		ann.Answer(task.Answer{TaskRef: model.TaskRef{ID: "daily", Revision: 1, CreatedAt: n.Task("daily").CreatedAt}}, n.Must)
		want(t, n.Task("daily"), model.Done, 1, "")
	})
}

func TestAnInboxTaskWaitsWithNoTurnUntilItExpires(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		first := n.ConnectAs("ann")
		synctest.Wait()
		n.AddTasks(`{"user":"ann","id":"t","data":0,"inbox":true,"expires":"2h"}`)
		first.Want("task t 1")
		turns := run.CounterValue(n.Config.Metrics.Turns)
		time.Sleep(time.Hour)
		n.ConnectAs("ann").Want("task t 1")
		want(t, n.Task("t"), model.Pending, 0, "")
		time.Sleep(time.Hour + 2*time.Second)
		first.Want("end t dead")
		want(t, n.Task("t"), model.Dead, 0, model.Expired)
		if more := run.CounterValue(n.Config.Metrics.Turns) - turns; more != 0 {
			t.Errorf("it took %v more turns", more)
		}
	})
}

func TestPendingTasksComeByPriorityThenDueTimeThenOrderOfPosting(t *testing.T) {
	servicestest.Run(t, func(_ *testing.T, n *servicestest.Node) {
		const inbox = `"user":"ann","data":0,"inbox":true`
		n.AddTasks(`[{"id":"later","delay":2,` + inbox + `},{"id":"z",` + inbox + `},{"id":"a",` + inbox + `},{"id":"high","delay":3,"priority":1,` + inbox + `}]`)
		time.Sleep(time.Minute)
		n.ConnectAs("ann").Want("task high 1", "task z 1", "task a 1", "task later 1")
	})
}

func TestOfTasksForOneMomentTheHigherPriorityIsSentFirst(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		ann, at := n.ConnectAs("ann"), time.Now().Add(time.Minute).Format(time.RFC3339)
		for i := range 300 {
			n.AddTasks(fmt.Sprintf(`{"user":"ann","id":"%d-%d","data":0,"at":%q,"priority":%[1]d,"max_retries":0}`, i%3, i, at))
			time.Sleep(time.Millisecond)
		}
		time.Sleep(2 * time.Minute)
		frames := ann.Frames()
		if len(frames) != 300 || !slices.IsSortedFunc(frames, func(a, b string) int { return strings.Compare(b[:6], a[:6]) }) {
			t.Errorf("got %q", frames)
		}
	})
}

func TestASlowClientIsSentEveryTaskAtItsOwnPace(t *testing.T) {
	for _, count := range []int{20, 600} { // the second is more than a session remembers by id
		servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
			ann := n.ConnectAs("ann")
			synctest.Wait()
			ann.Pause = time.Second
			n.AddTasks("[" + strings.Repeat(`{"user":"ann","data":0,"inbox":true},`, count-1) + `{"user":"ann","data":0,"inbox":true}]`)
			time.Sleep(10500 * time.Millisecond)
			if sent := len(ann.Frames()); sent != 10 {
				t.Errorf("%d tasks were sent in ten turns", sent)
			}
			time.Sleep(time.Duration(count) * time.Second)
			if frames := ann.Frames(); len(frames) != count || len(slices.Compact(slices.Sorted(slices.Values(frames)))) != count {
				t.Errorf("%d frames for %d tasks", len(frames), count)
			}
		})
	}
}

// A test in package queue counts the turns of the whole month, whose last day has more.
func TestAWaitingTaskTakesOneTurnADay(t *testing.T) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		n.AddTasks(`{"user":"ann","data":0,"delay":"30d"}`)
		time.Sleep(model.Day)
		if turns := run.CounterValue(n.Config.Metrics.Turns); turns != 1 {
			t.Errorf("it took %v", turns)
		}
	})
}
