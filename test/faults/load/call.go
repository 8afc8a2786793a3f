//go:build unix

package load

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// call makes and records one request, and reports whether its status is one of those wanted.
func (l *Load) call(gateway *Gateway, method, path string, body any, want ...int) (harness.Response, bool) {
	call := record.Call{Node: gateway.Name, Begin: l.rec.Now()} // first, so that a timeout always counts as slow
	ctx, cancel := context.WithTimeout(l.ctx, record.AnswerLimit+time.Second)
	defer cancel()
	response, err := gateway.Do(ctx, method, path, body)
	call.End = l.rec.Now()

	wanted := err == nil && slices.Contains(want, response.Status)
	if err != nil {
		call.Problem = err.Error()
	} else if !wanted && (response.Status != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "") {
		call.Problem = fmt.Sprintf("%s %s: %d %.200s", method, path, response.Status, response.Body)
	}
	l.rec.With(func(r *record.Record) { r.Calls = append(r.Calls, call) })
	return response, wanted
}

// insist repeats a request, at any gateway, until its status is one of those wanted.
func (l *Load) insist(method, path string, body any, want ...int) (response harness.Response, ok bool) {
	ok = l.persist(func() (wanted bool) {
		response, wanted = l.call(l.anyGateway(), method, path, body, want...)
		return wanted
	})
	return response, ok
}
