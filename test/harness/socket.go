//go:build unix

package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/gorilla/websocket"

	"github.com/thump/thump/internal/testenv"
)

// Token returns a token for user, good for a day, that grants the channels.
func (e Endpoint) Token(user string, channels ...string) string {
	e.t.Helper()
	claims := Object{"sub": user, "iat": time.Now().Unix(), "exp": time.Now().Add(24 * time.Hour).Unix()}
	if len(channels) > 0 {
		claims["channels"] = channels
	}
	return e.Sign(claims)
}

// Sign returns a token with exactly these claims, signed with TokenSecret.
func (e Endpoint) Sign(claims Object) string {
	e.t.Helper()
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims(claims)).SignedString([]byte(TokenSecret))
	testenv.Require(e.t, err)
	return token
}

// A Frame is any message from the server, with the fields of every type.
type Frame struct {
	Type, Channel, ID, Event, Cursor string
	Connection, User, Node, From     string
	Code, Message, Reason, State     string
	Revision, Attempt                int
	Data, Info, Ref                  json.RawMessage
	Members                          []Member

	Raw string `json:"-"` // the message as it came
}

// Decode reads the frame into v, for the fields that a Frame lacks.
func (f Frame) Decode(t testing.TB, v any) {
	t.Helper()
	testenv.Require(t, json.Unmarshal([]byte(f.Raw), v))
}

// A Member is one user in a presence channel.
type Member struct {
	User string
	Info json.RawMessage
}

// ReadFrame reads the next message from conn.
func ReadFrame(conn *websocket.Conn) (Frame, error) {
	_, text, err := conn.ReadMessage()
	if err != nil {
		return Frame{}, err
	}
	frame := Frame{Raw: string(text)}
	if err := json.Unmarshal(text, &frame); err != nil {
		return Frame{}, fmt.Errorf("frame %.200q: %w", text, err)
	}
	return frame, nil
}

// CloseCode returns the close code in an error from reading a connection. One
// that ended with no close frame has 1006.
func CloseCode(err error) int {
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		return closed.Code
	}
	return websocket.CloseAbnormalClosure
}

// Connect opens /ws?query, from any goroutine, and reads nothing. The caller
// must close the connection.
func (e Endpoint) Connect(ctx context.Context, query string, header http.Header) (*websocket.Conn, error) {
	dialer := websocket.Dialer{NetDialContext: e.dial, HandshakeTimeout: Patience}
	conn, response, err := dialer.DialContext(ctx, e.WS+"?"+query, header)
	if response != nil {
		_ = response.Body.Close()
		if err != nil {
			err = fmt.Errorf("%w: status %d", err, response.StatusCode)
		}
	}
	return conn, err
}

// A Socket is a client that does nothing by itself but answer pings. It ends
// with the test.
type Socket struct {
	Conn *websocket.Conn // for writing only

	t      testing.TB
	frames chan Frame
	err    error // why reading ended; set before frames is closed
}

// Dial opens /ws?query. The first frame to read is hello.
func (e Endpoint) Dial(query string) *Socket {
	e.t.Helper()
	conn, err := e.Connect(e.t.Context(), query, nil)
	testenv.Require(e.t, err)
	return NewSocket(e.t, conn)
}

// NewSocket takes over the reading of conn.
func NewSocket(t testing.TB, conn *websocket.Conn) *Socket {
	s := &Socket{Conn: conn, t: t, frames: make(chan Frame, 1024)}
	go func() {
		defer close(s.frames)
		for {
			frame, err := ReadFrame(conn)
			if err != nil {
				s.err = err
				return
			}
			s.frames <- frame
		}
	}()
	t.Cleanup(s.Close)
	return s
}

// Close drops the connection with no close frame, and what is unread with it.
func (s *Socket) Close() {
	_ = s.Conn.Close()
	for range s.frames {
		continue
	}
}

// Send writes one text message: a string or []byte as it is, any other as JSON.
func (s *Socket) Send(message any) {
	s.t.Helper()
	text, err := encode(message)
	testenv.Require(s.t, err)
	testenv.Require(s.t, s.Conn.WriteMessage(websocket.TextMessage, text))
}

func (s *Socket) receive(what string, deadline <-chan time.Time) (frame Frame, open bool) {
	s.t.Helper()
	select {
	case frame, open = <-s.frames:
	case <-deadline:
		s.t.Fatalf("timed out waiting for %s", what)
	}
	return frame, open
}

// Next returns the next frame.
func (s *Socket) Next() Frame {
	s.t.Helper()
	return s.next("a frame", time.After(Patience))
}

func (s *Socket) next(what string, deadline <-chan time.Time) Frame {
	s.t.Helper()
	frame, open := s.receive(what, deadline)
	if !open {
		s.t.Fatalf("the connection ended while waiting for %s: %v", what, s.err)
	}
	return frame
}

// Expect returns the next frame, which must be of this type.
func (s *Socket) Expect(frameType string) Frame {
	s.t.Helper()
	frame := s.next(frameType, time.After(Patience))
	if frame.Type != frameType {
		s.t.Fatalf("got %.2000s, want %s", frame.Raw, frameType)
	}
	return frame
}

// Until returns the next frame of this type, and drops those before it.
func (s *Socket) Until(frameType string) Frame {
	s.t.Helper()
	for deadline := time.After(Patience); ; {
		if frame := s.next(frameType, deadline); frame.Type == frameType {
			return frame
		}
	}
}

// Sync sends a ping and returns the frames that come before its pong.
func (s *Socket) Sync() (before []Frame) {
	s.t.Helper()
	s.Send(`{"type":"ping"}`)
	for deadline := time.After(Patience); ; {
		frame := s.next("pong", deadline)
		if frame.Type == "pong" {
			return before
		}
		before = append(before, frame)
	}
}

// Closed drops frames until the connection ends, and returns its CloseCode.
func (s *Socket) Closed() int {
	s.t.Helper()
	for deadline := time.After(Patience); ; {
		if _, open := s.receive("the connection to end", deadline); !open {
			return CloseCode(s.err)
		}
	}
}
