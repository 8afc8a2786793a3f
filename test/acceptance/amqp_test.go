//go:build unix

package acceptance

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

// A backend knows only AMQP.
type backend struct {
	*amqp.Channel
	t         *testing.T
	namespace string
}

func dialRabbit(t *testing.T, cluster *harness.Cluster) backend {
	conn, err := amqp.Dial(cluster.AMQPURL)
	testenv.Require(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	testenv.Require(t, err)
	testenv.Require(t, ch.Confirm(false))
	return backend{ch, t, cluster.Namespace}
}

func (b backend) publish(key string, properties amqp.Publishing, body any) {
	b.send(b.namespace, key, properties, body)
}

func (b backend) send(exchange, key string, properties amqp.Publishing, body any) {
	b.t.Helper()
	text, isText := body.(string)
	if !isText {
		text = jsonOf(body)
	}
	properties.Body = []byte(text)
	confirm, err := b.PublishWithDeferredConfirm(exchange, key, false, false, properties)
	testenv.Require(b.t, err)
	equal(b.t, "confirmed", confirm.Wait(), true)
}

// take waits for a message in one of the namespace's queues.
func (b backend) take(queue string) (d amqp.Delivery) {
	b.t.Helper()
	harness.Eventually(b.t, "a message in "+queue, func() (found bool) {
		var err error
		d, found, err = b.Get(b.namespace+"."+queue, true)
		testenv.Require(b.t, err)
		return found
	})
	return d
}

func TestInvalidMessagesAreSetAsideAndHoldUpNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t)
	n := cluster.Start()
	s, rabbit := listen(n, "public:a"), dialRabbit(t, cluster)
	for _, bad := range []struct {
		key        string
		properties amqp.Publishing
		body, says string
	}{
		{key: "push", body: "garbage", says: "not valid JSON"},
		{key: "push", body: `[{"channel":"public:a","data":"never"},{"data":1}]`, says: "item [1]"},
		{key: "task", body: `{"user":1,"data":1,"delay":-5}`, says: "negative"},
		{key: "task", body: `{"user":1,"data":1}`, properties: amqp.Publishing{Priority: 12}, says: "priority"},
		{key: "task", body: `[{"user":1,"id":"x","data":1},{"user":2,"id":"x","data":1}]`, says: "another target"},
		{key: "cancel", body: `{"id":"x"}`, says: "no task"},
		{key: "cancel", body: `{}`, says: "id is empty"},
	} {
		rabbit.publish(bad.key, bad.properties, bad.body)
		d := rabbit.take("invalid")
		equal(t, "body", string(d.Body), bad.body)
		contains(t, d.Headers["x-thump-error"].(string), bad.says)
	}
	rabbit.send("", cluster.Namespace+".tasks", amqp.Publishing{}, "garbage")
	contains(t, rabbit.take("invalid").Headers["x-thump-error"].(string), `routing key "task"`)

	for _, id := range []string{"1", "1", "2"} {
		rabbit.publish("push", amqp.Publishing{MessageId: id}, object{"channel": "public:a", "data": 0})
	}
	equal(t, "ids", s.Expect("push").ID+s.Expect("push").ID, "12")

	rabbit.send(cluster.Namespace+".broadcast", "", amqp.Publishing{}, "garbage")
	rabbit.send(cluster.Namespace+".broadcast", "", amqp.Publishing{MessageId: "v"}, object{"channel": "public:a", "data": 1})
	equal(t, "frame", s.Expect("push").Raw, `{"type":"push","channel":"public:a","id":"v","data":1}`)
	equal(t, "counted", n.Metric(`thump_invalid_messages_total{source="broadcast"}`), 1)
}

func TestPropertiesScheduleATaskAlsoWhileNoNodeIsUp(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t, "--retry-interval=1h")
	n := cluster.Start()
	s, rabbit := signIn(n, "u"), dialRabbit(t, cluster)
	reminder := object{"user": "u", "data": 1}
	earliest := time.Now().Add(700 * time.Millisecond)
	rabbit.publish("task", amqp.Publishing{MessageId: "live", Expiration: "700", Priority: 7}, reminder)
	equal(t, "id", s.Expect("task").ID, "live")
	equal(t, "not early", time.Now().After(earliest), true)
	equal(t, "priority", awaitState(t, n, "live", "pending").Priority, 7)

	n.Stop()
	sentAt := time.Now().Add(-time.Hour).Truncate(time.Second)
	rabbit.publish("task", amqp.Publishing{MessageId: "expired", Expiration: "0", Priority: 3}, reminder)
	rabbit.publish("task", amqp.Publishing{MessageId: "cancelled", Expiration: "0"}, reminder)
	rabbit.publish("cancel", amqp.Publishing{}, object{"id": "cancelled"})
	rabbit.publish("task", amqp.Publishing{MessageId: "body", Expiration: "0", Priority: 3}, object{"user": "u", "data": 1, "delay": "1h", "priority": 4})
	rabbit.publish("task", amqp.Publishing{MessageId: "stamped", Expiration: "7200000", Timestamp: sentAt}, reminder)
	rabbit.publish("push", amqp.Publishing{}, object{"channel": "public:a", "data": 1})
	n.Restart()

	equal(t, "priority", awaitTask(t, n, "expired", "attempted", attempted).Priority, 3)
	awaitState(t, n, "cancelled", "cancelled")
	equal(t, "priority", awaitState(t, n, "body", "scheduled").Priority, 4)
	if delay := awaitState(t, n, "stamped", "scheduled").DueAt.Sub(sentAt); delay < 2*time.Hour+time.Second || delay > 2*time.Hour+time.Minute {
		t.Errorf("due %v after its timestamp", delay)
	}
	harness.Eventually(t, "the push that waited", func() bool { return len(n.Get("/v1/channels/public:a/history").Object()["pushes"].([]any)) == 1 })
}

func TestTheBrokersCountOfRetriesAgreesWithTheAttempts(t *testing.T) {
	t.Parallel()
	cluster := harness.NewCluster(t, "--retry-interval=200ms")
	n := cluster.Start()
	s, rabbit := signIn(n, "u"), dialRabbit(t, cluster)
	// A second queue on the exchange that the main queue rejects to gets a copy of each rejection.
	_, err := rabbit.QueueDeclare(cluster.Namespace+".copies", false, false, true, false, nil)
	testenv.Require(t, err)
	testenv.Require(t, rabbit.QueueBind(cluster.Namespace+".copies", "", cluster.Namespace+".tasks_retry", false, nil))

	id := schedule(n, object{"user": "u", "delay": "500ms", "priority": 4}).ID
	for attempt := 1; attempt <= 6; attempt++ {
		rejected, retries := rabbit.take("copies"), int64(0)
		for _, death := range rejected.Headers["x-death"].([]any) {
			if death := death.(amqp.Table); death["queue"] == cluster.Namespace+".tasks_requeue_200" {
				retries = death["count"].(int64)
			}
		}
		equal(t, "attempt, x-death and priority", fmt.Sprint(s.Expect("task").Attempt, retries, rejected.Priority), fmt.Sprint(attempt, attempt-1, 4))
	}
	equal(t, "attempts", awaitState(t, n, id, "dead").Attempts, 6)
}
