package pusher

import (
	"cmp"
	"fmt"
	"math"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

const maxWatchlist = 100

func (c *conn) handleSignIn(data *codec.Object) error {
	auth, userData := data.String("auth"), data.String("user_data")
	if err := cmp.Or(data.Err(), c.app.checkAuth(auth, c.client.ID+"::user::"+userData, "socket_id::user::user_data")); err != nil {
		return err
	}
	user, watchlist, err := c.readUser(userData)
	switch {
	case err != nil:
		return model.Unauthorized.Errorf("user_data: %v", err)
	case c.user != nil && c.user.User != user.User:
		return model.Unauthorized.Errorf("this connection has signed in as another user; connect again")
	case c.user == nil:
		if err := c.session.SignInAs(c.app.prefix + user.User); err != nil {
			return err
		}
		c.recordConnected()
	}
	c.user = &user
	c.send("pusher:signin_success", "", codec.Write(nil).String("user_data", userData).End())

	if len(watchlist) > maxWatchlist {
		c.sendError(watchlistCut, fmt.Sprintf("a watchlist may have %d users; the rest are ignored", maxWatchlist))
		watchlist = watchlist[:maxWatchlist]
	}
	return c.session.Watch(watchlist, func(online, offline []string) { c.socket.SendControl(watchlistFrame(nil, online, offline)) })
}

// readUser returns the watchlist as the core names its users.
func (c *conn) readUser(userData string) (user model.Member, watchlist []string, err error) {
	o := codec.ParseObject([]byte(userData))
	o.String("id") // pusher-js takes no number here
	watchlist = codec.List(o, "watchlist", math.MaxInt, func(item *codec.Object, name string) string { return c.app.prefix + item.Key(name) })
	user, err = readMember(o, "id")
	return user, watchlist, err
}
