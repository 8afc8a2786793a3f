package server

import (
	"net/http"
	"net/http/pprof"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/internal/transport/httpapi"
)

// router returns the routes of a listener. Without admin it has only what clients and load balancers need.
func (n *node) router(admin bool) *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = httpapi.WriteError
	e.Pre(routeEscaped, retryTidied)

	e.GET("/ws", plain(n.native.Connect))
	e.GET("/sse", plain(n.native.Stream))
	e.POST("/sse", plain(n.native.Post))
	e.OPTIONS("/sse", plain(n.native.Preflight))
	page(e, "/thump.js", browserClient)
	page(e, "/healthz", n.alive)
	page(e, "/readyz", n.ready)
	hasApps := len(n.pusher.Apps.Prefixes()) > 0
	if hasApps {
		e.GET("/app/:key", n.pusher.Connect)
		page(e, "/thump-pusher.js", pusherAddOn)
	}
	if !admin {
		return e
	}

	page(e, "/", consolePage)
	page(e, "/console/*", consoleFile)
	page(e, "/console/settings", n.consoleSettings)
	e.POST("/console/redeem", n.redeemLink)
	page(e, "/openapi.yaml", func(c echo.Context) error { return c.Blob(http.StatusOK, "application/yaml", httpapi.OpenAPI) })

	if hasApps {
		n.pusher.AddRoutes(e)
	}

	// A key needs one of a route's permissions. If it has a list of channels, the targets must be in it too.
	add := func(method, path string, needs auth.Permissions, targets httpapi.Targets, handler echo.HandlerFunc) {
		e.Add(method, path, n.Route(needs, targets, handler))
	}
	add("GET", "/metrics", auth.Metrics, httpapi.NoTarget, echo.WrapHandler(n.metrics.Handler()))
	add("GET", "/debug/pprof/:profile", auth.Profile, httpapi.AllTargets, profile)
	add("GET", "/v1/key", auth.Everything, httpapi.NoTarget, n.GetKey)
	add("POST", "/v1/console-links", auth.Read, httpapi.NoTarget, n.issueLink)

	add("POST", "/v1/pushes", auth.Push, httpapi.InBody, n.Publish)
	add("GET", "/v1/channels", auth.Read, httpapi.Scoped, httpapi.Listing(n.ListChannels))
	add("GET", "/v1/channels/:name", auth.Read, httpapi.ChannelInPath, n.GetChannel)
	add("GET", "/v1/channels/:name/history", auth.Read, httpapi.ChannelInPath, n.ChannelHistory)
	add("GET", "/v1/channels/:name/presence", auth.Read, httpapi.ChannelInPath, n.Members)

	add("POST", "/v1/tasks", auth.Task, httpapi.InBody, n.AddTasks)
	add("GET", "/v1/tasks", auth.Task|auth.Read, httpapi.Scoped, httpapi.Listing(n.ListTasks))
	add("GET", "/v1/tasks/:id", auth.Task|auth.Read, httpapi.Scoped, n.GetTask)
	add("DELETE", "/v1/tasks/:id", auth.Task, httpapi.Scoped, n.CancelTask)
	add("POST", "/v1/tasks/:id/retry", auth.Task, httpapi.Scoped, n.RetryTask)
	add("POST", "/v1/retries", auth.Task, httpapi.Scoped, n.RetryTasks)
	add("GET", "/v1/groups/:group", auth.Task|auth.Read, httpapi.Scoped, n.GetGroup)
	add("DELETE", "/v1/groups/:group", auth.Task, httpapi.Scoped, n.CancelGroup)
	add("PUT", "/v1/schedules/:id", auth.Task, httpapi.InBody, n.PutSchedule)
	add("GET", "/v1/schedules", auth.Task|auth.Read, httpapi.Scoped, httpapi.Listing(n.ListSchedules))
	add("GET", "/v1/schedules/:id", auth.Task|auth.Read, httpapi.Scoped, n.GetSchedule)
	add("DELETE", "/v1/schedules/:id", auth.Task, httpapi.Scoped, n.DeleteSchedule)

	add("GET", "/v1/core-users", auth.Control|auth.Read, httpapi.Users, n.ListCoreUsers)
	add("PUT", "/v1/core-users/:user", auth.Control, httpapi.AllTargets, n.SetCoreUser)
	add("DELETE", "/v1/core-users/:user", auth.Control, httpapi.AllTargets, n.SetCoreUser)
	add("GET", "/v1/users/:user", auth.Read, httpapi.Users, n.GetUser)
	add("GET", "/v1/users/:user/history", auth.Read, httpapi.Users, n.UserHistory)
	add("GET", "/v1/users/:user/timeline", auth.Read, httpapi.Users, n.UserTimeline)
	add("POST", "/v1/users/:user/disconnect", auth.Control, httpapi.AllTargets, n.Disconnect)
	add("POST", "/v1/users/:user/unsubscribe", auth.Control, httpapi.AllTargets, n.Unsubscribe)
	add("POST", "/v1/tokens", auth.Token, httpapi.AllTargets, n.IssueToken)

	add("GET", "/v1/nodes", auth.Read, httpapi.AllTargets, n.Nodes)
	add("GET", "/v1/status", auth.Read, httpapi.AllTargets, n.status)
	return e
}

func plain(handler func(http.ResponseWriter, *http.Request) error) echo.HandlerFunc {
	return func(c echo.Context) error { return handler(c.Response(), c.Request()) }
}

func page(e *echo.Echo, path string, handler echo.HandlerFunc) {
	e.Match([]string{http.MethodGet, http.MethodHead}, path, handler)
}

func profile(c echo.Context) error {
	handler := pprof.Index // serves the other profiles by name
	switch c.Param("profile") {
	case "profile":
		handler = pprof.Profile
	case "trace":
		handler = pprof.Trace
	}
	handler(c.Response(), c.Request())
	return nil
}
