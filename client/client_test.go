package client_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/testenv"
)

func second[T any](_ T, err error) error { return err }

// losingFirstAnswer returns a client whose first request takes effect and is answered with a 502.
func losingFirstAnswer(t *testing.T) *client.Client {
	var lost atomic.Bool
	return through(t, func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if !lost.Swap(true) {
			w.WriteHeader(http.StatusBadGateway)
			w = httptest.NewRecorder()
		}
		node.ServeHTTP(w, r)
	})
}

func TestARetryKeepsTheID(t *testing.T) {
	t.Parallel()
	if receipt := must(losingFirstAnswer(t).Publish(t.Context(), client.Push{Channel: "a", Data: 1})); !receipt.Duplicate {
		t.Errorf("the retry was a new push: %+v", receipt)
	}
	tasks := must(losingFirstAnswer(t).AddTasks(t.Context(), []client.NewTask{{User: rand.Text(), Delay: time.Hour}}))
	if !tasks[0].Duplicate {
		t.Errorf("the retry was a new task: %+v", tasks)
	}
}

func TestWhatCouldTakeEffectTwiceIsNotRetried(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	for name, err := range map[string]error{
		"volatile": second(losingFirstAnswer(t).PublishBatch(ctx, []client.Push{{Channel: "a"}, {Channel: "a", Volatile: true}})),
		"replace":  second(losingFirstAnswer(t).AddTask(ctx, client.NewTask{User: "a", ID: rand.Text(), Replace: true})),
		"retry":    second(losingFirstAnswer(t).RetryTask(ctx, "absent")),
	} {
		if !errors.Is(err, client.ErrUnavailable) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheContextEndsAWaitForRetryAfter(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	var tries atomic.Int32
	busy := through(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		tries.Add(1)
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	if _, err := busy.Status(ctx); !errors.Is(err, context.DeadlineExceeded) || tries.Load() > 1 {
		t.Errorf("%v after %d tries", err, tries.Load())
	}
}

func TestErrorsHaveTheirKind(t *testing.T) {
	t.Parallel()
	ctx, thump := t.Context(), connect()
	task := must(thump.AddTask(ctx, client.NewTask{User: "a", Delay: time.Hour}))
	stranger := through(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	absent := must(client.New(client.Config{URL: "http://" + must(testenv.FreeAddr()), Retries: -1}))
	for i, c := range []struct{ got, want error }{
		{second(client.New(client.Config{URL: "example.com"})), client.ErrInvalid},
		{second(thump.Publish(ctx, client.Push{})), client.ErrInvalid},
		{second(thump.Publish(ctx, client.Push{Channel: "caf\xe9"})), client.ErrInvalid},
		{second(thump.Publish(ctx, client.Push{Channel: "a", Data: json.RawMessage(`1,"event":"e"`)})), client.ErrInvalid},
		{second(thump.Publish(ctx, client.Push{Channel: "a", Data: strings.Repeat("x", 256<<10)})), client.ErrTooLarge},
		{second(must(client.New(client.Config{URL: nodeURL})).Nodes(ctx)), client.ErrUnauthorized},
		{second(thump.Task(ctx, "absent")), client.ErrNotFound},
		{second(stranger.Task(ctx, "absent")), client.ErrInvalid},
		{second(thump.RetryTask(ctx, task.ID)), client.ErrConflict},
		{absent.Ready(ctx), client.ErrUnavailable},
		{thump.Listen(patient(t), client.Listener{Channels: []string{"private"}}), client.ErrForbidden},
	} {
		if _, typed := errors.AsType[*client.Error](c.got); !typed || !errors.Is(c.got, c.want) {
			t.Errorf("case %d: %v, want %v", i, c.got, c.want)
		}
	}
}

func TestTasksAreReadByAnyIDAndListedAcrossPages(t *testing.T) {
	t.Parallel()
	ctx, thump, user := t.Context(), connect(), rand.Text()
	const data = `{"id": 9007199254740993, "text": "<&>"}`
	due := time.Now().Add(time.Hour).Truncate(time.Second)
	orders := slices.Repeat([]client.NewTask{{User: user, At: due, Data: json.RawMessage(data)}}, 250)
	orders[0].ID = "a/b %2F?{" + user
	must(thump.AddTasks(ctx, orders))
	if task := must(thump.CancelTask(ctx, orders[0].ID)); task.State != "cancelled" || string(task.Data) != data || !task.DueAt.Equal(due) {
		t.Errorf("%+v", task)
	}
	listed := map[string]bool{}
	for task, err := range thump.Tasks(ctx, client.TaskFilter{User: user, State: "scheduled"}) {
		listed[must(task, err).ID] = true
	}
	if len(listed) != 249 {
		t.Errorf("listed %d tasks, want 249", len(listed))
	}
}
