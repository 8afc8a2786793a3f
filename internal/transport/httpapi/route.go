package httpapi

import (
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
)

// A call is a request that is being served. It is the context that every handler is given.
type call struct {
	echo.Context
	key     *auth.Key
	share   share
	arrived bool   // the whole body has been read from the connection
	body    []byte // once it has been read and inflated
}

var errNoKey = model.Unauthorized.Errorf(`send the header "Authorization: Bearer <key>", with one of the node's --api-key`)

// Route returns what serves a route, and is the one place where a key's limits are checked. The key
// must have one of the permissions, and if it is limited to channels, the request's targets.
// No handler of this package works without it.
func (a *API) Route(needs auth.Permissions, targets Targets, handler echo.HandlerFunc) echo.HandlerFunc {
	return a.guard(handler, func(c *call) error {
		c.key = a.Keys.Find(c.Request().Header)
		return a.authorize(c, needs, targets)
	})
}

// SignedRoute is Route for a door whose requests carry a proof of their own, which verify checks.
func (a *API) SignedRoute(verify func(echo.Context) (*auth.Key, error), handler echo.HandlerFunc) echo.HandlerFunc {
	return a.guard(handler, func(c *call) (err error) {
		c.key, err = verify(c)
		return err
	})
}

func (a *API) guard(handler echo.HandlerFunc, admit func(*call) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		served := &call{Context: c, share: share{budget: a.Budget}}
		defer served.share.release()
		err := admit(served)
		if err == nil {
			err = handler(served)
		}
		if err != nil {
			served.share.release() // the sender of a refused body may take its time
			WriteError(err, served)
		}
		a.Answered(c, served.key, err)
		return nil
	}
}

func (a *API) authorize(c *call, needs auth.Permissions, targets Targets) error {
	switch key := c.key; {
	case key == nil:
		return errNoKey
	case key.Can&needs == 0 && needs == auth.Profile:
		return model.Forbidden.Errorf("the key %q cannot read profiles; they need an --api-key", key.Name)
	case key.Can&needs == 0:
		return model.Forbidden.Errorf(`the key %q lacks "%s" in its list "can"`, key.Name, strings.Join(needs.Names(), `" or "`))
	case key.Scope == nil:
		return nil
	}
	return targets(a, c)
}

// Listing wraps a handler that may read megabytes for its answer, so that few run at once.
func Listing(handler echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := c.(*call).share.beginListing(); err != nil {
			return err
		}
		return handler(c)
	}
}
