//go:build linux && long

package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/load"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

const (
	releasedFormat, todaysFormat = "1", "2"

	// leaseAndReap is longer than a dead node's lease lasts and the others then take to retire it.
	leaseAndReap = 14 * time.Second
)

// format returns the namespace's format in Redis, which is empty until a node has written it.
func (r *rig) format() string {
	r.t.Helper()
	return command(r.t, r.redis, "EVAL", "return redis.call('HGET', KEYS[1], 'format') or ''", 1, r.namespace+":meta").(string)
}

func (r *rig) awaitTodaysFormat() {
	r.t.Helper()
	harness.Eventually(r.t, "the format to be "+todaysFormat, func() bool { return r.format() == todaysFormat })
}

// runInReleasedFormat lets the load go on for a while, and fails if the format moves meanwhile.
func (r *rig) runInReleasedFormat(d time.Duration) {
	r.t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); r.run(100 * time.Millisecond) {
		if format := r.format(); format != "" && format != releasedFormat {
			r.t.Fatalf("the format is %s while a released node lives", format)
		}
	}
}

// awaitNodeFormats waits until one of today's nodes lists exactly these formats, in the order of the nodes' names.
func awaitNodeFormats(t *testing.T, n *node, formats ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("nodes of the formats ", formats), func() bool {
		var list struct {
			Nodes []struct{ Format json.Number }
		}
		n.Get("/v1/nodes").Want(http.StatusOK).Decode(&list)
		var listed []string
		for _, node := range list.Nodes {
			listed = append(listed, node.Format.String())
		}
		return slices.Equal(listed, formats)
	})
}

func TestUpgradeIsNotNeededInAnEmptyNamespace(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{nodes: 1})
	if format := r.format(); format != todaysFormat {
		t.Errorf("the format is %s, want %s", format, todaysFormat)
	}
}

func TestUpgradeOfEveryNodeComesBeforeWhatAReleasedNodeWouldGetWrong(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, setup{})
	upgraded, released := u.nodes[0], u.nodes[1]
	u.replace(upgraded)
	awaitNodeFormats(t, upgraded, todaysFormat, releasedFormat)
	bodies := []object{{"users": []int{1, 2}, "data": 0}, {"user": 1, "exclude": "someone", "data": 0}}
	for _, body := range bodies {
		if answer := upgraded.Post("/v1/pushes", body).Want(http.StatusServiceUnavailable).Body; !strings.Contains(string(answer), released.door.Name) {
			t.Errorf("the answer to %v does not name the node to upgrade: %s", body, answer)
		}
	}

	u.replace(released)
	for _, body := range bodies {
		harness.Eventually(t, fmt.Sprint(body, " to be accepted"), func() bool { return upgraded.Post("/v1/pushes", body).Status == http.StatusOK })
	}
	u.finish(upgraded)
}

func TestUpgradeWaitsForAReleasedNodeThroughFaultsOfRedis(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(r *rig, released *node){
		// Today's node is the first to find Redis empty.
		"flushed": func(r *rig, released *node) {
			thaw := timersAtRisk(freeze)(r, released)
			flushRedis(r, nil)
			r.runInReleasedFormat(2500 * time.Millisecond)
			thaw()
		},
		// Every lease has run out when it is back, and the released node is the first to find it.
		"restarted": func(r *rig, _ *node) {
			start, upgraded := timersAtRisk(stopRedis)(r, nil), r.nodes[0]
			r.run(9 * time.Second)
			thaw := timersAtRisk(freeze)(r, upgraded)
			start()
			r.run(1500 * time.Millisecond)
			thaw()
			upgraded.AwaitLog("redis is back")
			if strings.Contains(upgraded.Log(), "may have lost pushes") {
				r.t.Error("a restart that lost nothing was taken for a loss")
			}
		},
		"restarted empty": func(r *rig, _ *node) {
			begin := r.rec.Now()
			r.redis.Kill()
			r.run(2 * time.Second)
			testenv.Require(r.t, r.redis.Start())
			r.lost(record.Loss{Of: allOfRedis | record.TaskTimers, Begin: begin})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUpgrade(t, setup{})
			upgraded, released := u.nodes[0], u.nodes[1]
			u.replace(upgraded)
			awaitNodeFormats(t, upgraded, todaysFormat, releasedFormat)

			harm(u.rig, released)
			u.runInReleasedFormat(leaseAndReap)
			u.awaitService()
			awaitNodeFormats(t, upgraded, todaysFormat, releasedFormat)

			u.replace(released)
			u.awaitTodaysFormat()
			u.finish(upgraded)
		})
	}
}

func TestUpgradedClusterIsRefusedByAReleasedNodeAndLosesNothing(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, setup{})
	for _, n := range u.nodes {
		u.replace(n)
	}
	u.awaitTodaysFormat()
	u.prepare(u.nodes[0], storedCases)

	cluster := harness.NewClusterOn(t, u.rabbit.URL, u.redis.URL, "--retry-interval="+load.RetryInterval.String(),
		"--webhook-url="+u.webhook.URL, "--webhook-secret="+webhookSecret)
	cluster.Binary, cluster.Namespace = u.released, u.namespace
	returned := cluster.Launch()
	returned.AwaitLog("has format " + todaysFormat)
	u.run(3 * time.Second)

	// Now it is the only node that RabbitMQ can give a message to.
	startFirst, startSecond := u.stop(u.nodes[0]), u.stop(u.nodes[1])
	u.prepare(u.nodes[0], unreadCases)
	returned.Post("/v1/pushes", object{"channel": quiet, "data": 0}).Want(http.StatusServiceUnavailable)
	returned.Post("/v1/tasks", object{"user": "ann", "data": 0}).Want(http.StatusServiceUnavailable)
	u.run(3 * time.Second)
	startFirst()
	startSecond()
	u.run(2 * time.Second)

	returned.Get("/readyz").Want(http.StatusServiceUnavailable)
	awaitNodeFormats(t, u.nodes[0], todaysFormat, todaysFormat)
	returned.Stop()
	if format := u.format(); format != todaysFormat {
		t.Errorf("the format went back to %s", format)
	}
	u.discardSetAsideTasks()
	u.finish(u.nodes[0])
}

// discardSetAsideTasks takes from the invalid queue the task messages that a released node could
// not read. Their tasks must run from Redis. Anything else there is a fault.
func (u *upgrade) discardSetAsideTasks() {
	u.withChannel(func(channel *amqp.Channel) {
		for range u.waiting("invalid") {
			message, _, err := channel.Get(u.namespace+".invalid", true)
			testenv.Require(u.t, err)
			if !bytes.HasPrefix(message.Body, []byte(`{"format":2,`)) {
				u.t.Errorf("the released node set aside %.200q", message.Body)
			}
		}
	})
}

func TestUpgradedDataDirectoryIsRefusedByTheRelease(t *testing.T) {
	t.Parallel()
	single, released := harness.NewSingle(t), releasedBinary(t)
	single.Binary = released
	n := single.Start()
	n.Post("/v1/tasks", keptTask).Want(http.StatusAccepted)
	n.Binary = harness.Binary(t)
	n.Restart()
	n.Stop()

	n.Binary = released
	wantRefusal(t, n, "has format "+todaysFormat)

	n.Binary = harness.Binary(t)
	n.Restart()
	n.Delete("/v1/tasks/kept").Want(http.StatusOK)
}
