package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/model"
)

// demoChannel is what the start-up banner publishes to, and the console shows.
const demoChannel = "public:demo"

var errSpentLink = model.Unauthorized.Errorf("this link has been used, is over ten minutes old, or is another node's; get a new one with: thump console")

// ConsoleLink returns what follows the console's address in a link that signs in with the first of
// [Config.APIKeys], once and within ten minutes. It is empty if there is no such key.
func (s *Server) ConsoleLink() string {
	if len(s.config.APIKeys) == 0 {
		return ""
	}
	code, _ := s.node.links.Issue(strings.TrimSpace(s.config.APIKeys[0]))
	return "#link=" + code
}

// issueLink is POST /v1/console-links. The link stands for the request's own key.
func (n *node) issueLink(c echo.Context) error {
	code, expires := n.links.Issue(bearer(c))
	return answerSecret(c, echo.Map{"code": code, "expires_at": expires.UTC().Truncate(time.Second)})
}

// redeemLink is POST /console/redeem. The code is in a header, which no page of another origin may send here.
func (n *node) redeemLink(c echo.Context) error {
	key, ok := n.links.Redeem(bearer(c))
	if !ok {
		return errSpentLink
	}
	return answerSecret(c, echo.Map{"key": key})
}

// consoleSettings is GET /console/settings. It needs no key, and tells only what any client could try.
func (n *node) consoleSettings(c echo.Context) error {
	return c.JSON(http.StatusOK, echo.Map{"demo": n.Sessions.IsPublic(demoChannel)})
}

func bearer(c echo.Context) string {
	_, secret, _ := strings.Cut(c.Request().Header.Get("Authorization"), " ")
	return strings.TrimSpace(secret)
}

func answerSecret(c echo.Context, answer echo.Map) error {
	c.Response().Header().Set("Cache-Control", "no-store")
	return c.JSON(http.StatusOK, answer)
}
