package httpapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/task/schedule"
)

// PutSchedule is PUT /v1/schedules/{id}.
func (a *API) PutSchedule(c echo.Context) error {
	o := readObject(c, "cron", "tz", "task")
	return withName(c, "id", func(ctx context.Context, id string) ([]byte, error) {
		request, err := schedule.Parse(a.Parser, id, o)
		if err != nil {
			return nil, err
		}
		stored, err := a.Schedules.Put(ctx, request, scopeOf(c))
		return stored.Append(nil), err
	})
}

// GetSchedule is GET /v1/schedules/{id}.
func (a *API) GetSchedule(c echo.Context) error {
	return withName(c, "id", func(ctx context.Context, id string) ([]byte, error) {
		found, err := a.Schedules.Get(ctx, id, scopeOf(c))
		return found.Append(nil), err
	})
}

// DeleteSchedule is DELETE /v1/schedules/{id}.
func (a *API) DeleteSchedule(c echo.Context) error {
	return withName(c, "id", func(ctx context.Context, id string) ([]byte, error) {
		return nil, a.Schedules.Delete(ctx, id, scopeOf(c))
	})
}

// ListSchedules is GET /v1/schedules.
func (a *API) ListSchedules(c echo.Context) error {
	q := readQuery(c, "limit", "after")
	after, limit := q.after(), q.limit(1)
	if q.err != nil {
		return q.err
	}
	ctx, cancel := begin()
	defer cancel()
	page, next, err := a.Schedules.List(ctx, scopeOf(c), after, limit)
	if err != nil {
		return err
	}
	return Answer(c, http.StatusOK, appendNext(codec.AppendArray(codec.Write(nil).Name("schedules"), page, schedule.Schedule.Append), next).End())
}
