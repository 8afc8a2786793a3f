package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/transport/native"
)

// ChannelHistory is GET /v1/channels/{name}/history.
func (a *API) ChannelHistory(c echo.Context) error {
	name, err := segment(c, "name")
	if err == nil && model.Target(name) != model.All {
		err = model.CheckChannel(name)
	}
	if err != nil {
		return err
	}
	return a.history(c, model.Target(name))
}

// UserHistory is GET /v1/users/{user}/history.
func (a *API) UserHistory(c echo.Context) error {
	user, err := segment(c, "user")
	if err != nil {
		return err
	}
	return a.history(c, model.User(user))
}

func (a *API) history(c echo.Context, target model.Target) error {
	q := readQuery(c, "since", "limit", "last", "before")
	if q.Get("last") != "" || q.Get("before") != "" {
		return a.newestHistory(c, target, q)
	}
	limit := q.limit(0)
	if q.err != nil {
		return q.err
	}
	ctx, cancel := begin()
	defer cancel()
	page, err := a.Streams.Read(ctx, target, q.Get("since"), limit)
	if err != nil {
		return err
	}
	w := codec.Writer(codec.AppendArray(codec.Write(nil).Name("pushes"), page.Entries, func(e model.Entry, dst []byte) []byte {
		return native.AppendPush(dst, target, e)
	})).String("cursor", target.Cursor(page.Head))
	if n := len(page.Entries); n > 0 && page.Entries[n-1].Seq < page.Head.Seq {
		w = w.String("next", target.Cursor(page.Entries[n-1].Position))
	}
	return Answer(c, http.StatusOK, w.Bool("reset", page.Reset).End())
}

// newestBytes ends a page that is read backwards: the push that reaches it is the last.
const newestBytes = 1 << 20

func (a *API) newestHistory(c echo.Context, target model.Target, q *query) error {
	count := q.count("last", 0)
	if q.Get("since") != "" || q.Get("limit") != "" {
		q.failf("since and limit read forwards, and last and before backwards; keep one pair")
	}
	if q.err != nil {
		return q.err
	}
	ctx, cancel := begin()
	defer cancel()
	page, more, err := a.Streams.ReadBefore(ctx, target, q.Get("before"), store.Limit{Entries: count, Bytes: newestBytes})
	if err != nil {
		return err
	}
	return Answer(c, http.StatusOK, native.AppendHistory(codec.Write(nil), target, page.Entries, more).Cursor("cursor", target, page.Head).End())
}
