package server

import (
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
)

// requestRecorder returns what counts and logs the requests that need a key. It names each by its
// route's pattern, so that no label holds a channel or a user.
func (n *node) requestRecorder() func(echo.Context, *auth.Key, error) {
	log, warnings := n.config.Logger, map[string]*rate.Sometimes{}
	for _, key := range n.config.Keys {
		warnings[key.Name] = &rate.Sometimes{First: 10, Interval: 10 * time.Second}
	}
	return func(c echo.Context, key *auth.Key, err error) {
		request, name := c.Request(), ""
		if key != nil {
			name = key.Name
		}
		if strings.HasPrefix(c.Path(), "/v1/") || strings.HasPrefix(c.Path(), "/apps/") {
			n.metrics.Requests.WithLabelValues(c.Path(), strconv.Itoa(c.Response().Status), name).Inc()
		}
		if err != nil && model.CodeOf(err) == model.Forbidden && warnings[name] != nil {
			warnings[name].Do(func() {
				log.Warn("refused a request beyond its key's limits", "key", name, "method", request.Method, "route", c.Path(), "error", err)
			})
		}
		if log.Enabled(request.Context(), slog.LevelDebug) {
			log.Debug("answered a request", "key", name, "method", request.Method, "route", c.Path(), "status", c.Response().Status)
		}
	}
}
