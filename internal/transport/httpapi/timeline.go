package httpapi

import (
	"context"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/session/timeline"
)

// UserTimeline is GET /v1/users/{user}/timeline.
func (a *API) UserTimeline(c echo.Context) error {
	q := readQuery(c, "from", "to")
	from, to := q.time("from"), q.time("to")
	if !to.IsZero() && to.Before(from) {
		q.failf("to is before from; swap them")
	}
	if q.err != nil {
		return q.err
	}
	return withName(c, "user", func(ctx context.Context, user string) ([]byte, error) {
		entries, err := a.Timeline.Read(ctx, user, from, to)
		entries = slices.DeleteFunc(entries, func(e timeline.Entry) bool { return e.Channel != "" && !scopeOf(c).Allows(e.Channel) })
		return codec.Writer(codec.AppendArray(codec.Write(nil).Name("entries"), entries, timeline.Entry.AppendJSON)).End(), err
	})
}
