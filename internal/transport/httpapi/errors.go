package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

var statuses = map[model.Code]int{
	model.Invalid:      http.StatusBadRequest,
	model.Unauthorized: http.StatusUnauthorized,
	model.Forbidden:    http.StatusForbidden,
	model.NotFound:     http.StatusNotFound,
	model.Conflict:     http.StatusConflict,
	model.TooLarge:     http.StatusRequestEntityTooLarge,
	model.Limit:        http.StatusTooManyRequests,
	model.Unavailable:  http.StatusServiceUnavailable,
}

// WriteError answers a request that failed, in a handler or in the router.
func WriteError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	header := c.Response().Header()
	code, message := model.CodeOf(err), err.Error()
	status := statuses[code]
	switch {
	case errors.Is(err, echo.ErrNotFound):
		status, code, message = http.StatusNotFound, model.NotFound, "there is no such route; /openapi.yaml lists them"
	case errors.Is(err, echo.ErrMethodNotAllowed):
		status, code, message = http.StatusMethodNotAllowed, model.Invalid, "this route takes only "+header.Get("Allow")
	case errors.Is(err, context.DeadlineExceeded):
		message = "a broker did not answer in time: " + message
	}
	switch code {
	case model.Unavailable, model.Limit:
		header.Set("Retry-After", "1")
	case model.Unauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	}
	fault := codec.Write(nil).String("code", string(code)).String("message", strings.ToValidUTF8(message, "\uFFFD")).End()
	body := codec.Write(nil).Raw("error", fault).End()
	if mayBeSending(c) {
		refuseUnread(c, status, body)
	} else {
		_ = writeJSON(c, status, body)
	}
}
