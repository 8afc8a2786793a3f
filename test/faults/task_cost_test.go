//go:build linux && long

package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// largeData is as much as a task may have, with its quotes.
var largeData = strings.Repeat("x", 256<<10-2)

// startOn starts a node on a Redis of its own, whose tasks get one attempt within the test.
// It keeps clients that do not read, and so answer no ping.
func startOn(t *testing.T, redis *testenv.RedisServer, flags ...string) (*harness.Cluster, *harness.Node) {
	cluster := harness.NewClusterOn(t, sharedRabbit(t).URL, redis.URL, append(flags, "--retry-interval=1h", "--ping-interval=10m")...)
	cluster.Binary = harness.BinaryWithoutRace(t)
	return cluster, cluster.Start()
}

func addLargeTasks(n *harness.Node, user string, count int) {
	for range count / 20 {
		n.Post("/v1/tasks", slices.Repeat([]harness.Object{{"user": user, "data": largeData}}, 20)).Want(http.StatusAccepted)
	}
}

func awaitMetric(t *testing.T, n *harness.Node, series string, least int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(series, " to reach ", least), func() bool { return n.Metric(series) >= float64(least) })
}

// ackAll acknowledges each task that comes, until so many acks are confirmed.
func ackAll(conn *websocket.Conn, count int) error {
	for seen := map[string]bool{}; count > 0; {
		frame, err := harness.ReadFrame(conn)
		switch {
		case err != nil:
			return err
		case frame.Type == "error":
			return fmt.Errorf("got %s", frame.Raw)
		case frame.Type == "ok":
			count--
		case frame.Type == "task" && !seen[frame.ID]:
			seen[frame.ID] = true
			if err := conn.WriteJSON(harness.Object{"type": "ack", "id": frame.ID}); err != nil {
				return err
			}
		}
	}
	return nil
}

func connectUser(t *testing.T, n *harness.Node, user string) *websocket.Conn {
	conn, err := n.Connect(t.Context(), "token="+n.Token(user), nil)
	testenv.Require(t, err)
	timeout := time.Now().Add(2 * harness.Patience)
	testenv.Require(t, conn.SetReadDeadline(timeout))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func redisInfo(t *testing.T, redis *testenv.RedisServer, name string) float64 {
	found := regexp.MustCompile(`\n` + name + `:(\d+)`).FindStringSubmatch(command(t, redis, "INFO").(string))
	number, err := strconv.ParseFloat(found[1], 64)
	testenv.Require(t, err)
	return number
}

// It moves 275 MiB through both brokers, so it is not parallel.
func TestLargeTasksCostTheSameForEachOfFiftyUsersAsOfFive(t *testing.T) {
	redis := testenv.PrivateRedis(t)
	cluster, n := startOn(t, redis)
	t.Cleanup(func() { purge(t, cluster, "tasks_requeue_3600000") })
	posted := 0
	costOfEach := func(users int) (inRedis, inNode float64) {
		for user := range users {
			addLargeTasks(n, fmt.Sprint(users, "-", user), 20)
		}
		posted += 20 * users
		awaitMetric(t, n, "thump_task_attempts_total", posted)
		cost := func() (float64, float64) {
			moved := redisInfo(t, redis, "total_net_input_bytes") + redisInfo(t, redis, "total_net_output_bytes")
			return moved, n.Metric("go_memstats_alloc_bytes_total")
		}
		redisBefore, nodeBefore := cost()
		var clients errgroup.Group
		for user := range users {
			conn := connectUser(t, n, fmt.Sprint(users, "-", user))
			clients.Go(func() error { return ackAll(conn, 20) })
		}
		testenv.Require(t, clients.Wait())
		inRedis, inNode = cost()
		size := float64(20 * users * len(largeData))
		return (inRedis - redisBefore) / size, (inNode - nodeBefore) / size
	}
	redisOfFive, nodeOfFive := costOfEach(5)
	redisOfFifty, nodeOfFifty := costOfEach(50)
	heap := n.Metric("go_memstats_heap_sys_bytes")
	t.Logf("for a byte of data Redis moved %.1f and %.1f, and the node allocated %.1f and %.1f; its heap reached %.0f MiB",
		redisOfFive, redisOfFifty, nodeOfFive, nodeOfFifty, heap/(1<<20))
	if redisOfFifty > 1.5*redisOfFive || nodeOfFifty > 1.5*nodeOfFive || heap > 512<<20 {
		t.Fail()
	}
}

func TestLargeTasksWaitForClientsThatReadSlowly(t *testing.T) {
	t.Parallel()
	const limit, tasks, devices = 16 << 20, 200, 10
	cluster, n := startOn(t, testenv.PrivateRedis(t), fmt.Sprint("--max-node-unsent=", limit))
	t.Cleanup(func() { purge(t, cluster, "tasks_requeue_3600000") })
	before, early := liveHeap(n), connectUser(t, n, "u")
	awaitMetric(t, n, "thump_connections", 1)
	addLargeTasks(n, "u", tasks)
	awaitMetric(t, n, "thump_task_attempts_total", tasks)
	for range devices - 1 {
		connectUser(t, n, "u")
	}
	awaitMetric(t, n, "thump_unsent_bytes", devices*256<<10)
	grown := liveHeap(n) - before
	t.Logf("the heap grew by %.1f MiB", grown/(1<<20))
	if open := n.Metric("thump_connections"); grown >= 2*limit || open != devices {
		t.Errorf("the heap grew by %.0f bytes under a limit of %d, and %v clients are left", grown, limit, open)
	}
	testenv.Require(t, ackAll(early, tasks))
}

func openChannel(t *testing.T, cluster *harness.Cluster) (ch *amqp.Channel, hangUp func()) {
	conn, err := amqp.Dial(cluster.AMQPURL)
	testenv.Require(t, err)
	ch, err = conn.Channel()
	testenv.Require(t, err)
	return ch, func() { _ = conn.Close() }
}

// purge keeps large messages from staying in the shared RabbitMQ.
func purge(t *testing.T, cluster *harness.Cluster, queue string) {
	ch, hangUp := openChannel(t, cluster)
	defer hangUp()
	_, err := ch.QueuePurge(cluster.Namespace+"."+queue, false)
	testenv.Require(t, err)
}

func TestReplacesLeaveLittleInRabbitMQ(t *testing.T) {
	t.Parallel()
	const replaces = 1000
	cluster, n := startOn(t, testenv.PrivateRedis(t))
	for range replaces {
		n.Post("/v1/tasks", harness.Object{"user": "u", "id": "t", "replace": true, "delay": "7d", "data": largeData[:64_000]}).Want(http.StatusAccepted)
	}
	ch, hangUp := openChannel(t, cluster)
	defer hangUp()
	var left int
	harness.Eventually(t, "the stale messages to go", func() bool {
		left = 0
		for level := range 24 {
			queue, err := ch.QueueDeclarePassive(fmt.Sprint(cluster.Namespace, ".tasks_delay_", 10<<level), true, false, false, false, nil)
			testenv.Require(t, err)
			left += queue.Messages
		}
		return n.Metric("thump_task_turns_total") >= replaces-2 && left < replaces/20
	})
	t.Logf("%d messages are left of %d", left, replaces)
}

func TestAFullRedisFinishesItsTasksAndServesAgain(t *testing.T) {
	t.Parallel()
	_, n := startOn(t, testenv.PrivateRedis(t, "maxmemory 32mb"))
	post := func(fields harness.Object) harness.Response {
		fields["data"] = largeData[:64<<10]
		return n.Post("/v1/tasks", fields)
	}
	post(harness.Object{"user": "v", "id": "to cancel", "delay": "1h"}).Want(http.StatusAccepted)
	post(harness.Object{"user": "v", "id": "to expire", "expires": "3s"}).Want(http.StatusAccepted)
	accepted := 0
	for post(harness.Object{"user": "u", "inbox": true}).Status == http.StatusAccepted && accepted < 1000 {
		accepted++
	}
	if refusal := post(harness.Object{"user": "u", "inbox": true}); accepted < 200 || accepted == 1000 {
		t.Fatalf("%d were accepted, and then: %.200s", accepted, refusal.Body)
	} else if refusal.Status == http.StatusAccepted {
		accepted++
	}

	n.Delete("/v1/tasks/to%20cancel").Want(http.StatusOK)
	harness.Eventually(t, "the task to expire", func() bool { return n.Get("/v1/tasks/to%20expire").Object()["reason"] == "expired" })
	testenv.Require(t, ackAll(connectUser(t, n, "u"), accepted))
	// Finished tasks fill Redis for a day, so these fit only if those make way.
	for range accepted / 2 {
		harness.Eventually(t, "a new task to be taken", func() bool { return post(harness.Object{"user": "w", "inbox": true}).Status == http.StatusAccepted })
	}
	n.Get("/v1/tasks/to%20expire").Want(http.StatusOK)
}

func TestAnUnreadableTaskHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	redis := testenv.PrivateRedis(t)
	cluster, n := startOn(t, redis)
	for i, text := range []string{"1etagetagetagarbage", `9etagetageta{"of":"a newer release"}`} {
		command(t, redis, "SET", fmt.Sprint(cluster.Namespace, ":record:task:bad", i), text)
		command(t, redis, "ZADD", cluster.Namespace+":index:tasks-due", 0, fmt.Sprint("0000000000000001 bad", i))
	}
	// With their messages gone, only the walk of that index can bring the healthy ones to a worker.
	n.Post("/v1/tasks", slices.Repeat([]harness.Object{{"channel": "public:a", "data": 0, "delay": "3s"}}, 100)).Want(http.StatusAccepted)
	purge(t, cluster, "tasks_delay_2560")
	awaitMetric(t, n, `thump_tasks_finished_total{state="done"}`, 100)
	n.AwaitLog("a damaged record was set aside")
	n.AwaitLog("a record is skipped")
	if found := n.Metric("thump_tasks_reconciled_total"); found < 100 {
		t.Errorf("%v tasks were enqueued again", found)
	}
	command(t, redis, "GET", cluster.Namespace+":record:damaged:task:bad0")
}
