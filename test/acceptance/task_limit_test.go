//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/test/harness"
)

func TestAtTheLimitOnTasksRepeatsAndReplacesAreTaken(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		n := cluster.Start()
		campaign := object{"id": "c", "users": []int{1, 2}, "data": 0, "delay": "1h"}
		schedule(n, object{"user": "u", "id": "t", "delay": "1h"})
		n.Post("/v1/tasks", campaign).Want(http.StatusAccepted)
		refused(t, n.Post("/v1/tasks", object{"user": "u", "data": 1}), 503, "unavailable", "--max-tasks")
		refused(t, n.Post("/v1/tasks", object{"users": []int{1}, "data": 1}), 503, "unavailable", "--max-tasks")
		refused(t, n.Post("/v1/tasks", object{"users": []int{1, 2, 3, 4}, "data": 1}), 413, "too_large", "--max-tasks")
		equal(t, "duplicate", schedule(n, object{"user": "u", "id": "t"}).Duplicate, true)
		equal(t, "revision", schedule(n, object{"user": "u", "id": "t", "delay": "2h", "replace": true}).Revision, 2)
		n.Post("/v1/tasks", campaign).Want(http.StatusAccepted)
	}, "--max-tasks=3")
}

func TestAMQPCancelsPassTheTasksThatWaitForRoom(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t, "--max-tasks=1")
	n, none := cluster.Start(), amqp.Publishing{}
	rabbit := dialRabbit(t, cluster)
	schedule(n, object{"user": "u", "id": "first", "delay": "1h"})

	sent := time.Now().Truncate(time.Second)
	rabbit.publish("task", none, object{"user": "u", "id": "regretted", "data": 0})
	rabbit.publish("task", none, object{"user": "u", "id": "grouped", "group": "g", "data": 0})
	rabbit.publish("task", amqp.Publishing{MessageId: "held", Priority: 3, Headers: amqp.Table{"x-delay": 3_600_000}}, object{"user": "u", "data": 0})
	rabbit.publish("task", none, object{"user": "u", "id": "first", "data": 1, "delay": "1h", "replace": true})
	rabbit.publish("cancel", none, []object{{"id": "regretted"}, {"group": "g"}})
	awaitTask(t, n, "first", "replaced", func(got task) bool { return got.Revision == 2 })
	read := time.Now()
	n.Get("/v1/tasks/held").Want(http.StatusNotFound)

	rabbit.publish("cancel", none, object{"id": "first"})
	held := awaitState(t, n, "held", "scheduled")
	if held.DueAt.After(read.Add(time.Hour)) || held.DueAt.Before(sent.Add(time.Hour)) || held.Priority != 3 {
		t.Errorf("%+v is not due an hour after it was read, between %v and %v", held, sent, read)
	}
	for _, id := range []string{"first", "regretted", "grouped"} {
		equal(t, "attempts", awaitState(t, n, id, "cancelled").Attempts, 0)
	}
	equal(t, "held", n.Metric("thump_amqp_held_total"), 3)
}

func TestXDelayOnAPushIsIgnoredWithAWarning(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t)
	n := cluster.Start()
	s := listen(n, "public:a")
	dialRabbit(t, cluster).publish("push", amqp.Publishing{Headers: amqp.Table{"x-delay": 3_600_000}}, object{"channel": "public:a", "data": 1})
	s.Expect("push")
	n.AwaitLog("x-delay on a push is ignored")
}

// Escaped as JSON does by default, this data would be 18 MB, and RabbitMQ 4 takes 16 MiB.
func TestATaskOfAngleBracketsIsNoLargerInRabbitMQ(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t, "--max-data=4MiB", "--max-unsent=16MiB", "--retry-interval=1h")
	n, data := cluster.Start(), `"`+strings.Repeat("<>", 1_500_000)+`"`
	s := signIn(n, "u")
	n.Post("/v1/tasks", fmt.Sprintf(`{"user":"u","delay":0.1,"data":%s}`, data)).Want(http.StatusAccepted)
	equal(t, "data", string(s.Expect("task").Data), data)
	if size := len(dialRabbit(t, cluster).take("tasks_requeue_3600000").Body); size < len(data) || size > len(data)+1024 {
		t.Errorf("%d bytes of data are a message of %d", len(data), size)
	}
}
