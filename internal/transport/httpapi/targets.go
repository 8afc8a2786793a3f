package httpapi

import (
	"cmp"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// Targets says what a route is about. It refuses a request that reaches beyond its key's channels,
// and is called only for a key that has such a limit.
type Targets func(*API, *call) error

// NoTarget is for a route that neither shows nor changes anything about a target.
func NoTarget(*API, *call) error { return nil }

// AllTargets is for a route that a key with channels may not use.
func AllTargets(_ *API, c *call) error {
	return model.Forbidden.Errorf(`the key %q is limited by its list "channels", and this route needs one that is not`, c.key.Name)
}

// Users is for a route about the user :user, or about many. A Pusher app's user also needs a pattern of that app.
func Users(_ *API, c *call) error {
	if user, _ := segment(c, "user"); model.AppPrefix(user) != "" {
		return cmp.Or(c.checkTarget(model.Me), c.checkTarget(user))
	}
	return c.checkTarget(model.Me)
}

// ChannelInPath is for a route about the channel :name.
func ChannelInPath(_ *API, c *call) error {
	channel, err := segment(c, "name")
	if err != nil {
		return err
	}
	return c.checkTarget(channel)
}

// InBody is for a route that takes pushes or tasks. One target too many refuses them all.
func InBody(_ *API, c *call) error {
	body, err := ReadBody(c)
	if err != nil {
		return err
	}
	return codec.CheckTargets(body, c.checkTarget)
}

// Scoped is for a route that finds things by id, or lists, counts or changes many. Its handler must leave out all
// that is not within [scopeOf].
func Scoped(*API, *call) error { return nil }

// scopeOf returns the targets of the request's key.
func scopeOf(c echo.Context) model.Scope { return c.(*call).key.Scope }

func (c *call) checkTarget(channel string) error {
	if c.key.Scope.Allows(channel) {
		return nil
	}
	return model.Forbidden.Errorf(`the key %q lacks %q in its list "channels"`, c.key.Name, model.Excerpt(channel))
}
