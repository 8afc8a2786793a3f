package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// Nodes is GET /v1/nodes.
func (a *API) Nodes(c echo.Context) error {
	ctx, cancel := begin()
	defer cancel()
	nodes, err := a.Cluster.Nodes(ctx)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"nodes": nodes})
}
