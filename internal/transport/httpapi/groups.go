package httpapi

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// GetGroup is GET /v1/groups/{group}.
func (a *API) GetGroup(c echo.Context) error {
	return withGroup(c, func(ctx context.Context, group string) ([]byte, error) {
		count, err := a.Tasks.CountGroup(ctx, group, scopeOf(c))
		tasks := codec.Write(nil)
		for _, state := range model.States {
			tasks = tasks.Int(string(state), count.States[state])
		}
		if count.Skipped > 0 {
			tasks = tasks.Int("skipped", count.Skipped)
		}
		return codec.Write(nil).String("group", group).Raw("tasks", tasks.End()).End(), err
	})
}

// CancelGroup is DELETE /v1/groups/{group}.
func (a *API) CancelGroup(c echo.Context) error {
	q := readQuery(c, "close")
	closed := q.span("close")
	if q.err != nil {
		return q.err
	}
	return withGroup(c, func(ctx context.Context, group string) ([]byte, error) {
		return codec.Write(nil).String("group", group).End(), a.Tasks.CancelGroup(ctx, model.Cancel{Group: group, Close: closed}, scopeOf(c))
	})
}

func withGroup(c echo.Context, do func(ctx context.Context, group string) ([]byte, error)) error {
	return withName(c, "group", func(ctx context.Context, group string) ([]byte, error) {
		if err := model.CheckGroup("group", group); err != nil {
			return nil, err
		}
		return do(ctx, group)
	})
}
