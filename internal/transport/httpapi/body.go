package httpapi

import (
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

var errTooLarge = model.TooLarge.Errorf("the body is over 8 MiB, which is the limit, counted after inflating; send smaller batches")

// ReadBody returns a request's body, inflated, within the node's budget. It may be called again.
func ReadBody(c echo.Context) ([]byte, error) {
	served, r := c.(*call), c.Request()
	if served.body != nil {
		return served.body, nil
	}
	if r.ContentLength > codec.MaxBody {
		return nil, errTooLarge
	}
	body, err := served.read(r.Body, int(r.ContentLength))
	if err != nil {
		return nil, err
	}
	served.arrived = true
	inflater, err := codec.Inflater(strings.Join(r.Header["Content-Encoding"], ","), body)
	if err == nil && inflater != nil {
		body, err = served.read(inflater, -1)
	}
	if err != nil {
		return nil, err
	}
	served.body = body
	return body, nil
}

func (c *call) read(from io.Reader, announced int) ([]byte, error) {
	body, err := c.share.read(from, announced)
	if len(body) > codec.MaxBody {
		return nil, errTooLarge
	}
	return body, err
}

// readObject reads a body with these fields. No body counts as one with none of them.
func readObject(c echo.Context, fields ...string) *codec.Object {
	body, err := ReadBody(c)
	if len(body) == 0 {
		body = []byte("{}")
	}
	o := codec.ParseObject(body)
	o.Check(err)
	o.Only(fields...)
	return o
}

// mayBeSending reports whether a request may have more of its body on the way than net/http would wait for.
func mayBeSending(c echo.Context) bool {
	if served, ok := c.(*call); ok && served.arrived {
		return false
	}
	size := c.Request().ContentLength
	return size < 0 || size >= droppedUnasked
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
