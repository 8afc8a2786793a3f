package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// GetKey is GET /v1/key.
func (a *API) GetKey(c echo.Context) error {
	key := c.(*call).key
	return c.JSON(http.StatusOK, struct {
		Name     string   `json:"name"`
		Can      []string `json:"can"`
		Channels []string `json:"channels"`
	}{key.Name, key.Can.Names(), key.Scope})
}
