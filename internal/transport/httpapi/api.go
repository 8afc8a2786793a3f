// Package httpapi is the door for backends that speak HTTP. Its handlers translate requests and
// answers, and hold no rules of their own. The route table is in package server.
package httpapi

import (
	"context"
	_ "embed"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/session/auth"
)

// OpenAPI describes every route.
//
//go:embed openapi.yaml
var OpenAPI []byte

// API is what the door leads to. Its methods are the handlers.
type API struct {
	*services.Services
	Parser codec.Parser
	Tokens *auth.Tokens
	Keys   auth.Keys
	Budget *Budget
	// Answered is told of each request that has been answered, with its key, which is nil if it had none.
	Answered func(c echo.Context, key *auth.Key, err error)
}

// begin returns the context for a request's work, which leaves the time to answer within five
// seconds. The work goes on if the caller hangs up, so that it is not left half done.
func begin() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), batch.Timeout)
}

// appendAnswers answers an array with an array, and one item with one.
func appendAnswers[T any](items []T, isBatch bool, appendItem func(T, []byte) []byte) []byte {
	dst := make([]byte, 0, 128*len(items))
	if isBatch {
		return codec.AppendArray(dst, items, appendItem)
	}
	return appendItem(items[0], dst)
}

// Answer sends JSON, within the node's budget.
func Answer(c echo.Context, status int, body []byte) error {
	if err := c.(*call).share.holdAnswer(c.Request().Method, len(body)); err != nil {
		return err
	}
	return writeJSON(c, status, body)
}

func writeJSON(c echo.Context, status int, body []byte) error {
	return c.JSONBlob(status, append(body, '\n'))
}

// withName serves a route about the one name in its path: 200 with what do returns, or 204 if that is nil.
func withName(c echo.Context, field string, do func(ctx context.Context, name string) ([]byte, error)) error {
	name, err := segment(c, field)
	if err != nil {
		return err
	}
	ctx, cancel := begin()
	defer cancel()
	body, err := do(ctx, name)
	switch {
	case err != nil:
		return err
	case body == nil:
		return c.NoContent(http.StatusNoContent)
	}
	return Answer(c, http.StatusOK, body)
}

// segment returns a name from the path, which the router leaves percent-encoded.
func segment(c echo.Context, field string) (string, error) {
	name, err := url.PathUnescape(c.Param(field))
	if err != nil {
		return "", model.Invalid.Errorf("%s is not percent-encoded properly", field)
	}
	return name, model.CheckName(field, name)
}
