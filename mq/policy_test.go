//go:build long

package mq_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/mq"
)

const week = 7 * 24 * time.Hour

// TestPolicies runs each test in a namespace that starts with the name of its policy.
func TestPolicies(t *testing.T) {
	t.Parallel()
	rabbit := testenv.PrivateRabbit(t)
	for name, policy := range map[string]struct{ queues, definition string }{
		"reject": {"(invalid|node|jobs_delay)", `{"max-length":3,"max-length-bytes":1000,"overflow":"reject-publish"}`},
		"drop":   {"(mail|jobs|jobs_delay.*|jobs_requeue.*)$", `{"max-length":3}`},
		"ttl":    {"(mail|jobs_delay.*|jobs_requeue.*)$", `{"message-ttl":100}`},
	} {
		_, err := rabbit.Ctl("set_policy", name, "^"+name+`\w*\.`+policy.queues, policy.definition)
		must(t, err)
	}
	for _, c := range []struct {
		name, policy string
		test         func(*testing.T, *rig)
	}{
		{"the invalid queue keeps the newest messages", "reject", invalidQueueKeepsTheNewestMessages},
		{"the invalid queue keeps the newest jobs", "reject", invalidQueueKeepsTheNewestJobs},
		{"a slow process misses only the oldest", "reject", slowProcessMissesOnlyTheOldest},
		{"a delay queue that refuses holds up no job", "reject", fullDelayQueueHoldsUpNoJob},
		{"a delay queue that overflows comes to rest", "drop", fullDelayQueueHoldsUpNoJob},
		{"overflow is no retry", "drop", overflowIsNoRetry},
		{"a message that overflows keeps its expiration", "drop", messageKeepsItsExpiration},
		{"a message that expires early keeps its expiration", "ttl", messageKeepsItsExpiration},
		{"a job that expires early is not early", "ttl", jobIsNotEarly},
		{"a retry that expires early is not early", "ttl", retriesAreNotEarly},
		{"a retry that overflows is not early", "drop", retriesAreNotEarly},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.test(t, newRigAt(t, rabbit.URL, c.policy+testenv.Namespace(t)))
		})
	}
}

func invalidQueueKeepsTheNewestMessages(t *testing.T, r *rig) {
	messages := openOrdered(t, r.dial())
	for i := range 50 {
		r.publish(r.namespace, "a", amqp.Publishing{MessageId: strconv.Itoa(i), Body: []byte("bad")})
	}
	for i := range 2 { // the second is in a later batch than any bad one
		r.publish(r.namespace, "a", numbered(i, i+1)...)
		expectNumbered(t, messages, i, i+1)
	}
	var newest string
	for range r.count("invalid") {
		newest = r.take("invalid").MessageId
	}
	if newest != "49" {
		t.Errorf("the newest invalid message is %q", newest)
	}
}

func invalidQueueKeepsTheNewestJobs(t *testing.T, r *rig) {
	q, attempts := openQueue(t, r.dial(), mq.QueueConfig{Workers: 1, Handle: failUnless("last")})
	tooLarge := strings.Repeat("x", 2000) // even for the empty queue
	must(t, q.Put(t.Context(), mq.Job{Body: []byte(tooLarge)}))
	expectJob(t, attempts, tooLarge, 0)
	for i := range 10 {
		must(t, q.Put(t.Context(), mq.Job{Body: []byte(strconv.Itoa(i))}))
		expectJob(t, attempts, strconv.Itoa(i), 0)
	}
	expectNoMore(t, q, attempts, 0)
	for _, body := range []string{"7", "8", "9"} {
		r.expectInvalid(body, "no luck")
	}
	r.expectLog("refused messages\" to=" + r.name("invalid"))
}

func slowProcessMissesOnlyTheOldest(t *testing.T, r *rig) {
	slow, resume, received := r.dial(), make(chan bool), make(chan string, 300)
	bus := slow.Bus(mq.BusConfig{Receive: func(m mq.Message) {
		<-resume
		received <- string(m.Body)
	}})
	for i := range 300 { // more than its prefetch
		if err := bus.Publish(t.Context(), []byte(strconv.Itoa(i))); err != nil {
			t.Error(err)
		}
	}
	close(resume)
	for next(t, received) != "299" {
		continue
	}
}

func fullDelayQueueHoldsUpNoJob(t *testing.T, r *rig) {
	q, attempts := openQueue(t, r.dial(), mq.QueueConfig{Workers: 1})
	early := amqp.Publishing{Headers: amqp.Table{
		"x-thump-format": int64(1), "x-thump-max-retries": int64(0), "x-thump-due": time.Now().Add(week).UnixMicro(),
	}}
	for range 8 {
		r.publish("", r.name("jobs"), early)
		expectNoMore(t, q, attempts, 0)
	}
	for halvings, want := range []int{3, 3, 2} {
		r.awaitCount(fmt.Sprint("jobs_delay_", (mq.MaxHop>>halvings).Milliseconds()), want)
	}
	r.expectLog("a full queue in rabbitmq")
}

func overflowIsNoRetry(t *testing.T, r *rig) {
	b, cfg := r.dial(), mq.QueueConfig{RetryInterval: time.Second}
	openQueue(t, b, cfg)
	must(t, b.Close())
	b = r.dial()
	must(t, b.Queue("jobs", mq.QueueConfig{}).Put(t.Context(), make([]mq.Job, 4)...))
	// The job that overflowed, as the requeue queue passes it on.
	overflowed := r.take("jobs_requeue_1000")
	passed := amqp.Table{"queue": r.name("jobs_requeue_1000"), "reason": "expired", "count": int64(1)}
	overflowed.Headers["x-death"] = append([]any{passed}, overflowed.Headers["x-death"].([]any)...)

	_, attempts := openQueue(t, b, cfg)
	for range 3 {
		expectJob(t, attempts, "", 0)
	}
	r.publish("", r.name("jobs"), amqp.Publishing{Headers: overflowed.Headers})
	expectJob(t, attempts, "", 0)
}

func messageKeepsItsExpiration(t *testing.T, r *rig) {
	r.declareOrdered()
	expiration, sent := strconv.FormatInt(week.Milliseconds(), 10), time.Now()
	r.publish(r.namespace, "a", amqp.Publishing{Expiration: expiration}, amqp.Publishing{Expiration: expiration, Timestamp: sent})
	r.publish(r.namespace, "a", numbered(0, 3)...)
	eventually(t, "the messages to leave the queue", func() bool { return r.count("mail_expired") >= 2 })

	messages := openOrdered(t, r.dial())
	if got := next(t, messages); !got.Expired || got.Expiration > week || got.Expiration < week-time.Since(sent) {
		t.Errorf("got %+v, want an expired message with the rest of its week", got)
	}
	if got := next(t, messages); !got.Expired || got.Expiration != week {
		t.Errorf("got %+v, want an expired message with a week from its timestamp", got)
	}
	expectNumbered(t, messages, 0, 3)
}

func jobIsNotEarly(t *testing.T, r *rig) {
	q, attempts := openQueue(t, r.dial(), mq.QueueConfig{})
	due := time.Now().Add(time.Second)
	must(t, q.Put(t.Context(), mq.Job{Body: []byte("long"), Delay: week}, mq.Job{Body: []byte("short"), Delay: time.Second}))
	if a := expectJob(t, attempts, "short", 0); a.at.Before(due) {
		t.Errorf("the job came %v early", due.Sub(a.at))
	}
}

func retriesAreNotEarly(t *testing.T, r *rig) {
	const jobs, interval = 4, 2100 * time.Millisecond
	q, attempts := openQueue(t, r.dial(), mq.QueueConfig{RetryInterval: interval, Handle: failUnless("last")})
	for i := range jobs {
		must(t, q.Put(t.Context(), mq.Job{Body: []byte(strconv.Itoa(i)), MaxRetries: 2}))
	}
	earlier := map[string][]time.Time{}
	for range 3 * jobs {
		a := next(t, attempts)
		times := earlier[string(a.Body)]
		if a.Retries != len(times) || a.Retries > 0 && a.at.Sub(times[a.Retries-1]) < interval-time.Millisecond {
			t.Fatalf("job %s came with %d retries at %v, after attempts at %v", a.Body, a.Retries, a.at, times)
		}
		earlier[string(a.Body)] = append(times, a.at)
	}
	r.awaitCount("invalid", jobs)
}
