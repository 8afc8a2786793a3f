package httpapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// GetUser is GET /v1/users/{user}.
func (a *API) GetUser(c echo.Context) error {
	return withName(c, "user", func(ctx context.Context, user string) ([]byte, error) {
		connections, err := a.Tracker.Connections(ctx, user)
		if err != nil {
			return nil, err
		}
		core, err := a.Tasks.IsCore(ctx, user)
		return codec.Write(nil).String("user", user).Bool("online", connections > 0).Int("connections", connections).Bool("core", core).End(), err
	})
}

// Disconnect is POST /v1/users/{user}/disconnect.
func (a *API) Disconnect(c echo.Context) error {
	o := readObject(c, "revoke")
	revoke := o.Bool("revoke")
	if o.Err() != nil {
		return o.Err()
	}
	return withName(c, "user", func(ctx context.Context, user string) ([]byte, error) {
		return nil, a.Revocations.Disconnect(ctx, user, revoke)
	})
}

// Unsubscribe is POST /v1/users/{user}/unsubscribe.
func (a *API) Unsubscribe(c echo.Context) error {
	o := readObject(c, "channel")
	o.Require("channel")
	channel := o.Name("channel")
	o.Check(model.CheckChannel(channel))
	if o.Err() != nil {
		return o.Err()
	}
	return withName(c, "user", func(ctx context.Context, user string) ([]byte, error) {
		return nil, a.Revocations.Unsubscribe(ctx, user, channel)
	})
}

// ListCoreUsers is GET /v1/core-users.
func (a *API) ListCoreUsers(c echo.Context) error {
	q := readQuery(c, "limit", "after")
	after, limit := q.after(), q.limit(1)
	if q.err != nil {
		return q.err
	}
	ctx, cancel := begin()
	defer cancel()
	users, next, err := a.Tasks.CoreUsers(ctx, after, limit)
	if err != nil {
		return err
	}
	list := codec.AppendArray(codec.Write(nil).Name("users"), users, func(user string, dst []byte) []byte { return codec.AppendString(dst, user) })
	return Answer(c, http.StatusOK, appendNext(list, next).End())
}

// SetCoreUser is PUT and DELETE /v1/core-users/{user}.
func (a *API) SetCoreUser(c echo.Context) error {
	return withName(c, "user", func(ctx context.Context, user string) ([]byte, error) {
		return nil, a.Tasks.SetCore(ctx, user, c.Request().Method == http.MethodPut)
	})
}
