package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	pingInterval = 15 * time.Second
	silenceLimit = 2*pingInterval + 5*time.Second
	closeWait    = 2 * time.Second

	closeBadToken     = 4001
	closeExpired      = 4002
	closeDisconnected = 4003
)

// ownChannels are those that a token subscribes to by itself.
var ownChannels = []string{"@all", "@me"}

// socket is one WebSocket connection. It notices a dead link, and ends when
// the context it was dialled with does.
type socket struct {
	client   *Client
	conn     *websocket.Conn
	stop     context.CancelFunc
	writer   sync.WaitGroup
	writing  sync.Mutex
	handling sync.Mutex    // held while a frame is handled, so that its ack goes before the close frame
	drained  chan struct{} // closed once nothing more will be read
}

// dial connects and sends the subscribe frames. They go as messages rather than
// in the URL, whose length proxies limit.
func (c *Client) dial(ctx context.Context, token string, query url.Values, subscribes []message) (*socket, error) {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: tryTimeout, EnableCompression: true}
	if transport, ok := c.http.Transport.(*http.Transport); ok {
		dialer.Proxy, dialer.NetDialContext = transport.Proxy, transport.DialContext
		if transport.TLSClientConfig != nil {
			dialer.TLSClientConfig = transport.TLSClientConfig.Clone()
			dialer.TLSClientConfig.NextProtos = nil // the handshake is HTTP/1.1
		}
	}
	conn, response, err := handshake(ctx, dialer, "ws"+strings.TrimPrefix(c.url, "http")+"/ws?"+query.Encode(), header) //nolint:bodyclose // The body is a buffer.
	if errors.Is(err, websocket.ErrBadHandshake) {
		body, _ := io.ReadAll(response.Body)
		return nil, c.refusal(response, body)
	} else if err != nil {
		return nil, c.unreachable(err)
	}
	ctx, stop := context.WithCancel(ctx)
	s := &socket{client: c, conn: conn, stop: stop, drained: make(chan struct{})}
	conn.SetPongHandler(func(string) error { return conn.SetReadDeadline(time.Now().Add(silenceLimit)) })
	s.writer.Go(func() { s.writeLoop(ctx, subscribes) })
	return s, nil
}

// handshake gives up as soon as ctx ends, which the library does only until
// the TCP connection is made.
func handshake(ctx context.Context, dialer websocket.Dialer, address string, header http.Header) (*websocket.Conn, *http.Response, error) {
	release := func() bool { return false }
	defer func() { release() }()
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		release = context.AfterFunc(ctx, func() { _ = info.Conn.Close() })
	}}
	return dialer.DialContext(httptrace.WithClientTrace(ctx, trace), address, header)
}

// writeLoop subscribes, pings, and closes the connection when ctx ends. It runs
// beside the reader, so that subscribing to many channels cannot deadlock with
// their replays, and pings go on during a slow handler.
func (s *socket) writeLoop(ctx context.Context, subscribes []message) {
	for _, m := range subscribes {
		s.write(m)
	}
	for sleep(ctx, pingInterval) == nil {
		_ = s.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(pingInterval))
	}
	s.handling.Lock()
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Now().Add(closeWait))
	s.handling.Unlock()
	select {
	case <-s.drained:
	case <-time.After(closeWait):
	}
	_ = s.conn.Close()
}

// close waits briefly for the node's close frame. Closing with frames unread would
// reset the connection, and the last ack could be lost with it.
func (s *socket) close() {
	s.stop()
	for err := error(nil); err == nil; {
		_, _, err = s.conn.NextReader()
	}
	close(s.drained)
	s.writer.Wait()
}

// write leaves a failure for the reader to find.
func (s *socket) write(m message) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.conn.SetWriteDeadline(time.Now().Add(silenceLimit))
	_ = s.conn.WriteJSON(m)
}

func (s *socket) read() ([]byte, *Error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(silenceLimit))
	_, text, err := s.conn.ReadMessage()
	if err == nil {
		return text, nil
	}
	closed, ok := errors.AsType[*websocket.CloseError](err)
	if !ok || closed.Code == websocket.CloseAbnormalClosure {
		return nil, newError(ErrUnavailable, 0, "lost the connection to %s: %v", s.client.url, err)
	}
	return nil, newError(closeKind(closed.Code), closed.Code, "the node closed the connection (%d): %s", closed.Code, cmp.Or(closed.Text, "no reason given"))
}

func closeKind(code int) error {
	switch {
	case code == closeBadToken || code == closeExpired:
		return ErrUnauthorized
	case code == closeDisconnected || 4100 <= code && code <= 4199:
		return ErrForbidden
	case code == websocket.CloseUnsupportedData || code == websocket.CloseInvalidFramePayloadData ||
		code == websocket.ClosePolicyViolation || code == websocket.CloseMessageTooBig:
		return ErrInvalid
	}
	return ErrUnavailable
}
