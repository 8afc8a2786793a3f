package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/task"
)

// AddTasks is POST /v1/tasks.
func (a *API) AddTasks(c echo.Context) error {
	body, err := ReadBody(c)
	if err != nil {
		return err
	}
	specs, isBatch, err := a.Parser.Tasks(body)
	if err != nil {
		return err
	}
	ctx, cancel := begin()
	defer cancel()
	if !isBatch && specs[0].Users != nil {
		return a.addForUsers(ctx, c, specs[0])
	}
	if isBatch {
		if err := a.Tasks.Check(ctx, specs); err != nil {
			return err
		}
	}
	results, err := a.Tasks.Add(ctx, specs)
	if err != nil {
		return err
	}
	for _, result := range results {
		if result.Refusal != nil {
			return result.Refusal
		}
	}
	return Answer(c, http.StatusAccepted, appendAnswers(results, isBatch, func(result task.Result, dst []byte) []byte {
		return codec.Extend(codec.AppendTask(result.Task, dst)).Bool("duplicate", result.Duplicate).End()
	}))
}

func (a *API) addForUsers(ctx context.Context, c echo.Context, spec model.TaskSpec) error {
	if err := a.Tasks.AddForUsers(ctx, spec); err != nil {
		return err
	}
	return Answer(c, http.StatusAccepted, codec.Write(nil).String("id", spec.ID).String("group", spec.Group).Int("count", len(spec.Users)).End())
}

// GetTask is GET /v1/tasks/{id}.
func (a *API) GetTask(c echo.Context) error { return withTask(c, a.Tasks.Get) }

// CancelTask is DELETE /v1/tasks/{id}.
func (a *API) CancelTask(c echo.Context) error { return withTask(c, a.Tasks.Cancel) }

// RetryTask is POST /v1/tasks/{id}/retry.
func (a *API) RetryTask(c echo.Context) error {
	o := readObject(c, "hold")
	hold := readHold(o)
	if err := o.Err(); err != nil {
		return err
	}
	return withTask(c, func(ctx context.Context, id string, scope model.Scope) (model.Task, error) {
		return a.Tasks.Retry(ctx, id, hold, scope)
	})
}

func readHold(o *codec.Object) *time.Duration {
	if !o.Has("hold") {
		return nil
	}
	return new(o.Span("hold"))
}

func withTask(c echo.Context, do func(ctx context.Context, id string, scope model.Scope) (model.Task, error)) error {
	return withName(c, "id", func(ctx context.Context, id string) ([]byte, error) {
		t, err := do(ctx, id, scopeOf(c))
		return codec.AppendTask(t, nil), err
	})
}

// RetryTasks is POST /v1/retries.
func (a *API) RetryTasks(c echo.Context) error {
	o := readObject(c, "group", "user", "reason", "finished_after", "hold")
	filter := task.Filter{
		Group: o.Group(), User: o.Key("user"), Reason: model.Reason(o.Name("reason")), FinishedAfter: o.Time("finished_after"), Scope: scopeOf(c),
	}
	hold := readHold(o)
	o.Check(filter.Check())
	if !slices.ContainsFunc([]string{"group", "user", "reason", "finished_after"}, o.Has) {
		o.Failf("give at least one of group, user, reason and finished_after, to say which dead tasks to run again")
	}
	if err := o.Err(); err != nil {
		return err
	}
	ctx, cancel := begin()
	defer cancel()
	count, err := a.Tasks.RetryAll(ctx, filter, hold)
	if err != nil {
		return err
	}
	return Answer(c, http.StatusAccepted, codec.Write(nil).Int("count", count).End())
}

// ListTasks is GET /v1/tasks.
func (a *API) ListTasks(c echo.Context) error {
	q := readQuery(c, "state", "user", "group", "reason", "finished_after", "limit", "after")
	filter := task.Filter{
		State: model.State(q.Get("state")), User: q.Get("user"), Group: q.Get("group"), Reason: model.Reason(q.Get("reason")),
		FinishedAfter: q.time("finished_after"), Scope: scopeOf(c),
	}
	after, limit := q.after(), q.limit(1)
	if err := cmp.Or(q.err, filter.Check()); err != nil {
		return err
	}
	ctx, cancel := begin()
	defer cancel()
	tasks, next, err := a.Tasks.List(ctx, filter, after, limit)
	if err != nil {
		return err
	}
	return Answer(c, http.StatusOK, appendNext(codec.AppendArray(codec.Write(nil).Name("tasks"), tasks, codec.AppendTask), next).End())
}
