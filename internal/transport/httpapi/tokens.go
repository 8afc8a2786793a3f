package httpapi

import (
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
)

// maxGrants is more JSON than the patterns of any token can take, however it is indented.
const maxGrants = 256 << 10

func readPatterns(o *codec.Object, name string) (patterns model.Patterns) {
	if len(o.Value(name)) > maxGrants {
		o.Failf("%v", auth.ErrTooManyChannels)
	} else if o.Has(name) && json.Unmarshal(o.Value(name), &patterns) != nil {
		o.Failf(`%s must be an array of patterns, as in ["room:*"]`, name)
	}
	return patterns
}

// IssueToken is POST /v1/tokens.
func (a *API) IssueToken(c echo.Context) error {
	o := readObject(c, "user", "channels", "channel", "send", "info", "ttl")
	o.Require("user")
	user, ttl, grant := o.Key("user"), a.Tokens.DefaultTTL(), auth.Grant{Channel: o.Name("channel"), Info: o.Value("info")}
	if o.Has("ttl") {
		ttl = o.Duration("ttl")
	}
	grant.Channels = readPatterns(o, "channels")
	if grant.Channel == "" {
		grant.Send = readPatterns(o, "send")
	} else if o.Bool("send") {
		grant.Send = model.Patterns{grant.Channel}
	}
	if o.Err() != nil {
		return o.Err()
	}
	token, err := a.Tokens.Issue(user, grant, ttl)
	if err != nil {
		return model.Invalid.Errorf("%v", err)
	}
	return Answer(c, http.StatusOK, codec.Write(nil).String("token", token).End())
}
