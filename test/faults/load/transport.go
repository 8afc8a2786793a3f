//go:build unix

package load

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/test/harness"
)

// A Transport is how a client connects and resumes.
type Transport int

// The transports. A stream's client posts its answers, at any gateway.
const (
	WebSocket   Transport = iota
	Stream                // Server-Sent Events with ids=0, which resume from the client's cursors
	EventSource           // Server-Sent Events that resume from Last-Event-ID, with the first URL
)

// maxStreamChannels is the most that an EventSource may have, with @all and @me.
const maxStreamChannels = 18

// A connection ends its reads with an error that [harness.CloseCode] understands.
type connection interface {
	read() (harness.Frame, error)
	write(message harness.Object)
	close()
}

func (c *Client) connect(ctx context.Context, gateway *Gateway) (connection, error) {
	query := c.query()
	switch c.Transport {
	case WebSocket:
		conn, err := gateway.Connect(ctx, query, nil)
		return socket{conn}, err
	case Stream:
		query += "&ids=0"
	case EventSource:
	}
	events, err := gateway.OpenStream(ctx, query, "Last-Event-ID", c.lastEventID)
	return stream{events, c}, err
}

type socket struct{ conn *websocket.Conn }

func (s socket) read() (harness.Frame, error) { return harness.ReadFrame(s.conn) }

// write leaves it to the next read to report a broken connection.
func (s socket) write(message harness.Object) { _ = s.conn.WriteJSON(message) }

func (s socket) close() { _ = s.conn.Close() }

type stream struct {
	events *harness.Stream
	client *Client
}

func (s stream) read() (harness.Frame, error) {
	frame, err := s.events.ReadFrame()
	if err != nil {
		return frame, err
	}
	s.client.lastEventID = s.events.LastID
	if frame.Type == "close" {
		closed := &websocket.CloseError{}
		_ = json.Unmarshal([]byte(frame.Raw), closed) // ReadFrame has parsed it once
		return frame, closed
	}
	return frame, nil
}

// write posts until the message is stored. The stream may outlive a failed post, and then nothing
// would bring an inbox task again.
func (s stream) write(message harness.Object) {
	c, l := s.client, s.client.load
	l.clients.Go(func() {
		l.persist(func() bool {
			gateway := *l.anyGateway()
			gateway.APIKey = c.token
			response, ok := l.call(&gateway, http.MethodPost, "/sse", message, http.StatusOK)
			if !ok {
				return false
			}
			var replies []harness.Frame
			// A task that Redis has lost is forbidden. Whether it may be missing is for the checker to say.
			expected := []string{"", "unavailable", "forbidden"}
			if json.Unmarshal(response.Body, &replies) != nil || len(replies) != 1 || !slices.Contains(expected, replies[0].Code) {
				l.t.Errorf("%s posted %v and got %s", c.Name, message, response.Body)
				return true
			}
			c.take(s, replies[0])
			return replies[0].Code != "unavailable"
		})
	})
}

func (s stream) close() { s.events.Close() }
