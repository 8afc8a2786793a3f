package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/thump/thump/client"
)

// call makes a request that package client has no method for, and returns the answer's body.
func (r *run) call(ctx context.Context, to node, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.url.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.APIKey)
	response, err := r.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, refusal(path, response)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxMessage))
}

// head returns the cursor at the end of a channel's history.
func (r *run) head(ctx context.Context, channel string) (string, error) {
	body, err := r.call(ctx, r.node(0), http.MethodGet, "/v1/channels/"+url.PathEscape(channel)+"/history?limit=0", nil)
	if err != nil {
		return "", err
	}
	var answer struct{ Cursor string }
	err = json.Unmarshal(body, &answer)
	return answer.Cursor, err
}

// metric returns the sum over the nodes of a metric without labels.
func (r *run) metric(ctx context.Context, name string) (sum float64, err error) {
	for _, n := range r.nodes {
		body, err := r.call(ctx, n, http.MethodGet, "/metrics", nil)
		if err != nil {
			return 0, err
		}
		_, rest, _ := strings.Cut(string(body), "\n"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("/metrics has no %s", name)
		}
		sum += value
	}
	return sum, nil
}

func (r *run) user(i int) string { return r.name + "." + strconv.Itoa(i) }

func (r *run) token(ctx context.Context, user int, channels ...string) (string, error) {
	return r.node(user).Token(ctx, client.Grant{User: r.user(user), Channels: channels})
}

// connectUsers connects users 0 to count-1, and calls handle with each message that one gets after subscribing.
func (r *run) connectUsers(ctx context.Context, count int, handle func(user int, s *socket, message []byte) error) error {
	connected := r.begin("connecting", count)
	return each(ctx, count, concurrentDials, func(ctx context.Context, user int) error {
		token, err := r.token(ctx, user)
		if err != nil {
			return err
		}
		s, err := r.open(ctx, r.node(user), socketOptions{token: token, buffer: 4 << 10})
		if err != nil {
			return err
		}
		if _, err := s.until(subscribedTo("@me")); err != nil {
			return err
		}
		r.follow(s, func(message []byte) error { return handle(user, s, message) })
		connected.add(1)
		return nil
	})
}

// follow reads the socket in the background, and calls handle with each message until the run ends.
func (r *run) follow(s *socket, handle func(message []byte) error) {
	r.background(func() error {
		for {
			message, err := s.next()
			if err == nil {
				err = handle(message)
			}
			if err != nil {
				return err
			}
		}
	})
}
