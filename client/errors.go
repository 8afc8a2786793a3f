package client

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// The kinds of [Error], for use with [errors.Is].
var (
	ErrInvalid      = errors.New("invalid")
	ErrUnauthorized = errors.New("unauthorized") // a wrong API key, or a token that is invalid, revoked or expired
	ErrForbidden    = errors.New("forbidden")    // beyond the API key's limits, a channel that is not granted, or a user whom the backend disconnected
	ErrNotFound     = errors.New("not_found")
	ErrConflict     = errors.New("conflict")
	ErrTooLarge     = errors.New("too_large")
	// ErrUnavailable means that the node or one of its brokers did not answer.
	// The request may or may not have taken effect.
	ErrUnavailable = errors.New("unavailable")
)

// Error is a refusal by the node or by this package, or a failure to reach the
// node.
type Error struct {
	Code    string // the text of one of the Err variables, or a code that has none
	Message string // what is wrong and how to fix it; not for programs to parse
	Status  int    // the HTTP status or WebSocket close code, if there was one

	cause      error
	retryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is the kind of e.
func (e *Error) Is(target error) bool {
	switch target {
	case ErrInvalid, ErrUnauthorized, ErrForbidden, ErrNotFound, ErrConflict, ErrTooLarge, ErrUnavailable:
		return e.Code == target.Error()
	}
	return false
}

// Unwrap returns the network's error, if that was the cause.
func (e *Error) Unwrap() error { return e.cause }

func newError(kind error, status int, format string, args ...any) *Error {
	return &Error{Code: kind.Error(), Status: status, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Error {
	return newError(ErrInvalid, 0, format, args...)
}

func (c *Client) unreachable(cause error) *Error {
	if wrapper, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapper.Err
	}
	kind := ErrUnavailable
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
		kind = ErrInvalid // waiting will not help
	}
	e := newError(kind, 0, "cannot reach %s: %v", c.url, cause)
	e.cause = cause
	return e
}

// refusal reads an answer that is not a success.
func (c *Client) refusal(response *http.Response, body []byte) *Error {
	var answer struct {
		Error struct{ Code, Message string }
	}
	e := c.unexpected(response)
	if json.Unmarshal(body, &answer) == nil && answer.Error.Code != "" {
		e.Code, e.Message = answer.Error.Code, answer.Error.Message
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	}
	return e
}

// unexpected describes an answer that is not in Thump's form, such as a proxy's.
// Its 404 is not ErrNotFound, which callers take to mean that a task is gone.
func (c *Client) unexpected(response *http.Response) *Error {
	status := response.StatusCode
	switch {
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return newError(ErrUnavailable, status, "%s answered %s", c.url, response.Status)
	case status == http.StatusRequestEntityTooLarge:
		return newError(ErrTooLarge, status, "a proxy at %s answered %s; raise its limit on request bodies", c.url, response.Status)
	case response.Header.Get("Location") != "":
		return newError(ErrInvalid, status, "%s redirects to %q; use the node's final URL", c.url, response.Header.Get("Location"))
	}
	return newError(ErrInvalid, status, "%s answered %s, and not as Thump does; check the URL", c.url, response.Status)
}
