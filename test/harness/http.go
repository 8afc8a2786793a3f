//go:build unix

package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
)

// An Endpoint is where Thump answers: a node, or a load balancer before several.
type Endpoint struct {
	URL    string // http://127.0.0.1:port
	WS     string // ws://127.0.0.1:port/ws
	APIKey string // sent with every request, unless empty

	t      testing.TB
	client *http.Client
	dial   Dialer
}

// A Dialer opens a connection, as [net.Dialer.DialContext] does.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// At returns the endpoint with the given base URL.
func At(t testing.TB, url string) Endpoint { return Through(t, url, nil) }

// Through is At with a dialer in place of TCP.
func Through(t testing.TB, url string, dial Dialer) Endpoint {
	client := &http.Client{Timeout: Patience, Transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 64}}
	t.Cleanup(client.CloseIdleConnections)
	return Endpoint{URL: url, WS: "ws" + strings.TrimPrefix(url, "http") + "/ws", APIKey: APIKey, t: t, client: client, dial: dial}
}

// An Object is a JSON object, for writing bodies and frames.
type Object = map[string]any

// A Response is an HTTP answer, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	t       testing.TB
	request string
}

// Do sends one request, from any goroutine. A body that is a string or []byte
// goes as it is, nil sends none, and any other goes as JSON.
func (e Endpoint) Do(ctx context.Context, method, path string, body any) (Response, error) {
	content, err := encode(body)
	if err != nil {
		return Response{}, err
	}
	// A test may end on seeing a push whose publisher has yet to be answered. That answer still counts.
	if ctx == e.t.Context() {
		ctx = context.WithoutCancel(ctx)
	}
	request, err := http.NewRequestWithContext(ctx, method, e.URL+path, bytes.NewReader(content))
	if err != nil {
		return Response{}, err
	}
	if e.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: content, t: e.t, request: method + " " + path}, err
}

func encode(v any) ([]byte, error) {
	switch v := v.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(v), nil
	case []byte:
		return v, nil
	default:
		return json.Marshal(v)
	}
}

func (e Endpoint) must(method, path string, body any) Response {
	e.t.Helper()
	r, err := e.Do(e.t.Context(), method, path, body)
	testenv.Require(e.t, err)
	return r
}

// Get sends a GET.
func (e Endpoint) Get(path string) Response {
	e.t.Helper()
	return e.must(http.MethodGet, path, nil)
}

// Post sends a POST, with a body as for Do.
func (e Endpoint) Post(path string, body any) Response {
	e.t.Helper()
	return e.must(http.MethodPost, path, body)
}

// Put sends a PUT with no body.
func (e Endpoint) Put(path string) Response {
	e.t.Helper()
	return e.must(http.MethodPut, path, nil)
}

// Delete sends a DELETE.
func (e Endpoint) Delete(path string) Response {
	e.t.Helper()
	return e.must(http.MethodDelete, path, nil)
}

// Want ends the test unless the answer has this status.
func (r Response) Want(status int) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, want %d: %.2000s", r.request, r.Status, status, r.Body)
	}
	return r
}

// Decode reads the body as JSON into v.
func (r Response) Decode(v any) {
	r.t.Helper()
	if err := json.Unmarshal(r.Body, v); err != nil {
		r.t.Fatalf("%s: %v: %.2000s", r.request, err, r.Body)
	}
}

// Object returns the body, which must be a JSON object.
func (r Response) Object() Object {
	r.t.Helper()
	var object Object
	r.Decode(&object)
	return object
}

// Publish sends data to a channel, and returns the cursor of the push.
func (e Endpoint) Publish(channel string, data any) (cursor string) {
	e.t.Helper()
	var answer struct{ Cursor string }
	e.Post("/v1/pushes", Object{"channel": channel, "data": data}).Want(http.StatusOK).Decode(&answer)
	return answer.Cursor
}

// Metric returns one series of /metrics, named as it is written there:
// `thump_tasks{state="dead"}`. A series that is not there is 0.
func (e Endpoint) Metric(series string) float64 {
	e.t.Helper()
	for line := range strings.Lines(string(e.Get("/metrics").Want(http.StatusOK).Body)) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			testenv.Require(e.t, err)
			return value
		}
	}
	return 0
}

// CloseIdleConnections closes the connections that are kept between requests.
func (e Endpoint) CloseIdleConnections() { e.client.CloseIdleConnections() }
