package node

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/internal/transport/httpcall"
)

// demoChannel is what the start-up banner publishes to, and the console shows.
const demoChannel = "public:demo"

var errSpentLink = model.Unauthorized.Errorf("this link has been used, is over ten minutes old, or is another node's; get a new one with: thump console")

// IssueLink returns a code that signs in to the console with a key's secret, once and within ten minutes.
func (n *Node) IssueLink(secret string) string {
	code, _ := n.links.Issue(strings.TrimSpace(secret))
	return code
}

// issueLink is POST /v1/console-links. The link stands for the secret that [auth.Keys.Find] accepted.
func (n *Node) issueLink(c *httpcall.Call) error {
	code, expires := n.links.Issue(auth.Bearer(c.Request().Header))
	return answerSecret(c, echo.Map{"code": code, "expires_at": expires.UTC().Truncate(time.Second)})
}

// redeemLink is POST /console/redeem. The code is in a header, which no page of another origin may send here.
func (n *Node) redeemLink(c echo.Context) error {
	key, ok := n.links.Redeem(auth.Bearer(c.Request().Header))
	if !ok {
		return errSpentLink
	}
	return answerSecret(c, echo.Map{"key": key})
}

// consoleSettings is GET /console/settings. It needs no key, and tells only what any client could try.
func (n *Node) consoleSettings(c echo.Context) error {
	return c.JSON(http.StatusOK, echo.Map{"demo": n.services.Sessions.IsPublic(demoChannel)})
}

func answerSecret(c echo.Context, answer echo.Map) error {
	c.Response().Header().Set("Cache-Control", "no-store")
	return c.JSON(http.StatusOK, answer)
}
