package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

// readiness says how the node stands, and each of its brokers.
func (n *node) readiness() (status string, brokers map[string]string) {
	status, brokers = "ready", map[string]string{}
	usable := true
	for name, check := range n.backend.brokers {
		brokers[name] = "up"
		if err := check(); err != nil {
			status, brokers[name] = "degraded", "down"
			usable = usable && errors.Is(err, store.ErrSomeChannels) // one lost shard must not stop a rollout
		}
	}
	if usable && !n.started.Swap(true) {
		n.config.Logger.Info("ready")
	}
	switch {
	case n.draining.Load():
		status = "draining"
	case !n.started.Load():
		status = "starting"
	}
	return status, brokers
}

// awaitBrokers notices the start even if nobody asks, so that a later fault does not look like starting.
func (n *node) awaitBrokers(ctx context.Context) {
	for n.readiness(); !n.started.Load() && run.Sleep(ctx, 50*time.Millisecond); {
		n.readiness()
	}
}

func (*node) alive(c echo.Context) error { return c.JSON(http.StatusOK, echo.Map{"status": "alive"}) }

// ready passes with a broker down, unless asked to be strict: one fault must not empty the load balancer.
func (n *node) ready(c echo.Context) error {
	status, brokers := n.readiness()
	code := http.StatusOK
	if status != "ready" && (status != "degraded" || c.QueryParams().Has("strict")) {
		code = http.StatusServiceUnavailable
	}
	return c.JSON(code, echo.Map{"status": status, "brokers": brokers})
}

func (n *node) status(c echo.Context) error {
	status, brokers := n.readiness()
	answer := echo.Map{
		"status": status, "brokers": brokers, "node": n.name, "version": run.Version(), "mode": n.backend.mode,
		"retry_interval": n.config.RetryInterval.Seconds(), "max_retries": n.config.MaxRetries,
	}
	if apps := n.pusher.Apps.Statuses(); apps != nil {
		answer["pusher_apps"] = apps
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), time.Second)
	defer cancel()
	if counts, err := n.Tasks.Count(ctx); err == nil {
		answer["tasks"] = counts
	} else if last := n.Tasks.Counted(); last != nil && brokers["redis"] != "down" {
		answer["tasks"] = last // the store is only busy
	}
	return c.JSON(http.StatusOK, answer)
}
