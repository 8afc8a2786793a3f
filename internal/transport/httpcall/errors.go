package httpcall

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

const (
	// droppedUnasked is how much of an unread body net/http drops by itself.
	droppedUnasked = 256 << 10
	// maxDropped is how much of a refused body is read so that its sender gets the answer.
	maxDropped = 2 * codec.MaxBody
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

// WriteError answers a request that failed in the router, or in a handler that no [Server] runs.
func WriteError(err error, c echo.Context) { writeError(c, err, false) }

func writeError(c echo.Context, err error, bodyRead bool) {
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
	if size := c.Request().ContentLength; !bodyRead && (size < 0 || size >= droppedUnasked) {
		refuseUnread(c, status, body)
	} else {
		_ = writeJSON(c, status, body)
	}
}

// refuseUnread answers at once, and then drops the rest of the body. Closing the connection instead
// would keep the answer from a sender that reads only when it has written everything.
func refuseUnread(c echo.Context, status int, answer []byte) {
	control := http.NewResponseController(c.Response())
	_ = control.EnableFullDuplex()
	c.Response().Header().Set("Connection", "close")
	c.Response().Header().Set("Content-Length", strconv.Itoa(len(answer)+1)) // so that it is whole once it is flushed
	_ = writeJSON(c, status, answer)
	_ = control.Flush()
	if c.Request().ContentLength <= maxDropped {
		_, _ = io.CopyN(io.Discard, c.Request().Body, maxDropped)
	}
}
