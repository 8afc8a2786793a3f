//go:build linux && long

package faults

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestPolicyThatExpiresATaskDoesNotMakeItDue(t *testing.T) {
	t.Parallel()
	const week = 7 * 24 * time.Hour
	rabbit := sharedRabbit(t)
	cluster := harness.NewClusterOn(t, rabbit.URL, testenv.Redis(t))
	r, n := &rig{t: t, rabbit: rabbit, namespace: cluster.Namespace}, cluster.Start()
	n.Stop()
	r.setPolicy("schedule$", `{"message-ttl":0}`)
	sent := time.Now()
	r.publishAMQP("", "task", amqp.Publishing{MessageId: "t", Expiration: fmt.Sprint(week.Milliseconds()), Body: []byte(`{"user":"u","data":0}`)})
	n.Restart()

	harness.Eventually(t, "the task to be read", func() bool { return n.Get("/v1/tasks/t").Status == http.StatusOK })
	var task struct {
		DueAt time.Time `json:"due_at"`
	}
	n.Get("/v1/tasks/t").Decode(&task)
	if task.DueAt.Before(sent.Add(week)) || task.DueAt.After(time.Now().Add(week+time.Second)) {
		t.Errorf("the task is due %v after it was sent", task.DueAt.Sub(sent))
	}
}
