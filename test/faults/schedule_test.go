//go:build linux && long

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// putEverySecond puts a schedule of inbox tasks for ann, and returns its first time.
func putEverySecond(t *testing.T, n *harness.Node, id string) time.Time {
	t.Helper()
	response, err := n.Do(t.Context(), http.MethodPut, "/v1/schedules/"+id, `{"cron":"@every 1s","task":{"user":"ann","inbox":true,"data":0}}`)
	testenv.Require(t, err)
	var schedule struct{ Next []time.Time }
	response.Want(http.StatusOK).Decode(&schedule)
	return schedule.Next[0]
}

// madeBy returns the times of a schedule's tasks in Unix seconds, and the latest of them.
func madeBy(t *testing.T, n *harness.Node, id string) (made map[int64]bool, latest int64) {
	t.Helper()
	var page struct {
		Tasks []struct {
			ID       string
			Revision int
		}
	}
	n.Get("/v1/tasks?limit=1000&group=" + id).Want(http.StatusOK).Decode(&page)
	made = map[int64]bool{}
	for _, task := range page.Tasks {
		at, err := time.Parse(time.RFC3339, strings.TrimPrefix(task.ID, id+"@"))
		if err != nil || task.Revision != 1 || made[at.Unix()] {
			t.Fatalf("the task %+v is a repeat, or has no time: %v", task, err)
		}
		made[at.Unix()], latest = true, max(latest, at.Unix())
	}
	return made, latest
}

func awaitFiring(t *testing.T, n *harness.Node, id string, at time.Time) (made map[int64]bool) {
	t.Helper()
	harness.Eventually(t, id+" to fire", func() bool {
		var latest int64
		made, latest = madeBy(t, n, id)
		return latest >= at.Unix()
	})
	return made
}

// Three nodes race for the same schedules, and two are killed just after a time has come, when they hold claims.
func TestSchedulesFireOnceForEachTimeWhileNodesRaceAndDie(t *testing.T) {
	cluster := harness.NewCluster(t)
	nodes := []*harness.Node{cluster.Start(), cluster.Start(), cluster.Start()}
	firsts := map[string]time.Time{}
	for i := range 30 {
		id := fmt.Sprint("s", i)
		firsts[id] = putEverySecond(t, nodes[i%len(nodes)], id)
	}
	for i, victim := range nodes[1:] {
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + time.Duration(3+4*i)*time.Millisecond)))
		victim.Kill()
	}

	end, survivor := time.Now().Add(time.Second), nodes[0]
	for id, first := range firsts {
		made := awaitFiring(t, survivor, id, end)
		for second := first.Unix(); second <= end.Unix(); second++ {
			if !made[second] {
				t.Errorf("%s made no task for its time %d", id, second-first.Unix())
			}
		}
	}
}

func TestAScheduleSurvivesAnOutageAndMakesOneTaskForIt(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		n := cluster.Start()
		awaitFiring(t, n, "s", putEverySecond(t, n, "s"))
		n.Kill()
		killed := time.Now().Unix()
		time.Sleep(time.Until(time.Unix(killed+3, 0)))
		n.Launch()
		n.AwaitReady()

		made := awaitFiring(t, n, "s", time.Now().Add(time.Second))
		if made[killed+1] || made[killed+2] {
			t.Errorf("tasks were made for times that a later one stands for: %v, killed at %d", made, killed)
		}
	})
}
