package session

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/internal/auth"
	"github.com/thump/thump/internal/push"
)

// Connect turns a request into a session, and returns once that is set up. It returns an error
// only if it has not answered the request.
func (d *Sessions) Connect(w http.ResponseWriter, r *http.Request) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return push.Invalid.Errorf("the query is malformed; percent-encode each channel and cursor")
	}
	if !websocket.IsWebSocketUpgrade(r) {
		return push.Invalid.Errorf("/ws takes a WebSocket handshake; a proxy must pass on the headers Upgrade and Connection")
	}
	if err := d.admit(r); err != nil {
		return err
	}
	conn, err := d.Hub.Upgrade(w, r)
	if err != nil {
		d.admitted.Add(-1)
		return nil
	}
	d.Metrics.Opened.Inc()

	s := newSession(d, conn)
	defer conn.Start(s)
	if token := findToken(r, query); token != "" {
		if code, err := s.authenticate(token); err != nil {
			d.Metrics.Refused.WithLabelValues("token").Inc()
			conn.Close(code, err.Error())
			return nil
		}
	}
	s.open(query)
	return nil
}

// admit counts a connection in, until its session is closed.
func (d *Sessions) admit(r *http.Request) error {
	refuse := func(reason string, err error) error {
		d.Metrics.Refused.WithLabelValues(reason).Inc()
		return err
	}
	if !d.Origins.Allow(r) {
		origin := push.Excerpt(r.Header.Get("Origin"))
		d.complaint.Do(func() { d.Log.Warn("refused a page; add its origin to --allowed-origins", "origin", origin) })
		return refuse("origin", push.Forbidden.Errorf("the origin %q is not in --allowed-origins", origin))
	}
	if d.draining.Load() {
		return refuse("draining", push.Unavailable.Errorf("this node is stopping; connect again"))
	}
	if d.admitted.Add(1) > int64(d.MaxConnections) {
		d.admitted.Add(-1)
		return refuse("full", push.Unavailable.Errorf("this node has its %d connections (--max-connections)", d.MaxConnections))
	}
	return nil
}

func findToken(r *http.Request, query url.Values) string {
	for _, offered := range websocket.Subprotocols(r) {
		if token, ok := strings.CutPrefix(offered, "bearer."); ok {
			return token
		}
	}
	if token := query.Get("token"); token != "" {
		return token
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

var errChannelToken = errors.New("a token with a channel claim is for a subscribe frame, and cannot stand for a connection")

// authenticate gives the session its user. With an error it returns the close code.
func (s *session) authenticate(token string) (code int, err error) {
	claims, err := s.door.Tokens.Verify(s.ctx, token)
	switch {
	case errors.Is(err, auth.ErrExpired):
		return closeExpired, err
	case errors.Is(err, auth.ErrUnavailable):
		return closeTryAgain, err
	case err != nil:
		return closeBadToken, err
	case claims.Channel != "":
		return closeBadToken, errChannelToken
	}
	s.user, s.claims = claims.User, &claims
	return 0, nil
}

func (s *session) open(query url.Values) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Before anything is read, so that a ruling or a drain that the reading misses finds the session.
	d := s.door
	if d.register(s); d.draining.Load() {
		s.closeForRestart()
		return
	}
	if s.user != "" && !s.enterLocked() {
		return
	}

	s.conn.Send(push.Frame("hello").String("connection", push.NewID()).String("user", s.user).String("node", d.Node).End())
	for _, channel := range s.firstChannels(query) {
		err := s.subscribeLocked(request{channel: strings.Clone(channel), since: query.Get("since[" + channel + "]")})
		if err != nil && push.CodeOf(err) == push.Unavailable {
			s.conn.Close(closeTryAgain, "history cannot be read just now")
			return
		}
		if err != nil {
			s.fail(err, channel, nil)
		}
	}
	if s.user != "" {
		s.armLocked()
		s.greeted.Store(true)
		d.crew.Go(func(context.Context) { d.Tasks.Arrive(s.ctx, s.user, s.sendPending) })
	}
}

// enterLocked reports whether the user may stay.
func (s *session) enterLocked() bool {
	marks, err := s.door.Marks.Get(s.ctx, s.user, "")
	if err != nil {
		s.conn.Close(closeTryAgain, "the token cannot be checked just now")
		return false
	}
	if s.mark = marks[0]; s.mark.Refuses(s.claims.IssuedAt) {
		s.door.Metrics.Refused.WithLabelValues("token").Inc()
		s.conn.Close(closeBadToken, errRevoked.Error())
		return false
	}
	s.entered = true
	s.door.Tracker.Enter(s.ctx, s.user)
	return true
}

// firstChannels lists what the connection subscribes to at once. To resume a channel is to ask for it.
func (s *session) firstChannels(query url.Values) (channels []string) {
	if s.user != "" {
		channels = []string{string(push.All), push.Me}
	} else if s.door.isPublic(string(push.All)) {
		channels = []string{string(push.All)}
	}
	asked := query["channel"]
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if channel, ok := strings.CutPrefix(key, "since["); ok {
			asked = append(asked, strings.TrimSuffix(channel, "]"))
		}
	}
	for _, channel := range asked {
		// One past the limit is enough for the client to be told of it.
		if !slices.Contains(channels, channel) && len(channels) <= s.door.MaxChannels+2 {
			channels = append(channels, channel)
		}
	}
	return channels
}
