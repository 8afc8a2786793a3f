package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/gorilla/websocket"
)

const (
	// concurrentDials is how many connections are being opened at once.
	concurrentDials = 128

	finalBit, deflateBit, opcodeBits = 0x80, 0x40, 0x0f
	maxMessage                       = 64 << 20
)

// dial returns a connection that is closed when the run ends.
func (r *run) dial(ctx context.Context, to node) (net.Conn, error) {
	address := net.JoinHostPort(to.url.Hostname(), cmp.Or(to.url.Port(), to.url.Scheme))
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	tcp := conn.(*net.TCPConn)
	_ = tcp.SetLinger(0) // or a few runs would use up the machine's ports
	context.AfterFunc(r.ctx, func() { _ = tcp.Close() })
	if to.url.Scheme == "https" {
		config := cmp.Or(r.TLS, new(tls.Config)).Clone()
		config.ServerName = to.url.Hostname()
		conn = tls.Client(conn, config)
	}
	return conn, nil
}

// A socket is the client's end of a WebSocket or of an event stream. It parses messages in place from
// large reads, because a general library spends more on a message than the servers under load do.
type socket struct {
	conn     net.Conn
	source   io.Reader // conn, or the body of an event stream
	buffer   []byte
	unread   []byte // the part of buffer that is not parsed yet
	inflater *inflater
	stream   bool // the socket is an event stream
}

// socketOptions say how to open a socket.
type socketOptions struct {
	path, query string // the path is /ws unless given
	token       string
	buffer      int       // how many bytes one read can take; the buffer grows to hold a message
	inflater    *inflater // asks for permessage-deflate
	stream      bool      // asks for an event stream instead of a WebSocket
	eventIDs    bool      // asks for ids on that stream
}

// bufferFor returns each socket's share of 128 MiB, within limits.
func bufferFor(sockets int) int { return min(max(128<<20/sockets, 4<<10), 128<<10) }

func (r *run) open(ctx context.Context, to node, options socketOptions) (*socket, error) {
	conn, err := r.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	path, accepted := cmp.Or(options.path, "/ws"), http.StatusSwitchingProtocols
	request := fmt.Appendf(nil, "GET %s?%s HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGh1bXAgYmVuY2ggbG9hZA==\r\n", to.url.EscapedPath()+path, options.query, to.url.Host)
	if options.stream {
		path, accepted, request = "/sse", http.StatusOK, streamRequest(to, options)
	}
	if options.token != "" {
		request = fmt.Appendf(request, "Authorization: Bearer %s\r\n", options.token)
	}
	if options.inflater != nil {
		request = append(request, "Sec-WebSocket-Extensions: permessage-deflate; server_no_context_takeover\r\n"...)
	}
	if _, err := conn.Write(append(request, "\r\n"...)); err != nil {
		return nil, err
	}
	reader := bufio.NewReaderSize(conn, 1024)
	response, err := http.ReadResponse(reader, nil)
	switch {
	case err != nil:
		return nil, fmt.Errorf("handshake: %w", err)
	case response.StatusCode != accepted:
		return nil, refusal(path, response)
	case options.stream:
		return &socket{conn: conn, source: response.Body, buffer: make([]byte, options.buffer), stream: true}, nil
	case options.inflater != nil && response.Header.Get("Sec-WebSocket-Extensions") == "":
		return nil, errors.New("the server does not compress; start it with --compress")
	}
	early, _ := reader.Peek(reader.Buffered())
	s := &socket{conn: conn, source: conn, buffer: make([]byte, max(options.buffer, len(early))), inflater: options.inflater}
	s.unread = s.buffer[:copy(s.buffer, early)]
	return s, nil
}

func refusal(path string, response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 512))
	return fmt.Errorf("%s answers %s: %q", path, response.Status, bytes.TrimSpace(body))
}

// send writes a short frame, masked with zeros.
func (s *socket) send(opcode byte, payload []byte) error {
	if len(payload) > 125 {
		return fmt.Errorf("cannot send %.40q, which is over 125 bytes", payload)
	}
	_, err := s.conn.Write(append([]byte{finalBit | opcode, 0x80 | byte(len(payload)), 0, 0, 0, 0}, payload...))
	return err
}

// next waits for a message, which is valid until the socket is used again.
func (s *socket) next() ([]byte, error) {
	for {
		message, err := s.buffered()
		if message != nil || err != nil {
			return message, err
		}
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
}

// fill waits for more bytes.
func (s *socket) fill() error {
	if len(s.unread) == len(s.buffer) {
		s.buffer = make([]byte, 2*len(s.buffer))
	}
	kept := copy(s.buffer, s.unread)
	n, err := s.source.Read(s.buffer[kept:])
	s.unread = s.buffer[:kept+n]
	if n > 0 {
		return nil
	}
	return fmt.Errorf("a connection was lost: %w", err)
}

// buffered returns the next message that has arrived whole, or nil. It answers pings on the way.
func (s *socket) buffered() ([]byte, error) {
	if s.stream {
		return s.bufferedEvent()
	}
	for {
		header, size := frameSize(s.unread)
		if size > maxMessage {
			return nil, fmt.Errorf("the server sent a frame of %d bytes", size)
		}
		if header == 0 || uint64(len(s.unread)-header) < size {
			return nil, nil
		}
		kind, payload := s.unread[0], s.unread[header:header+int(size)]
		s.unread = s.unread[header+int(size):]
		switch {
		case kind == finalBit|websocket.TextMessage:
			return payload, nil
		case kind == finalBit|deflateBit|websocket.TextMessage && s.inflater != nil:
			return s.inflater.inflate(payload)
		case kind == finalBit|websocket.PingMessage:
			if err := s.send(websocket.PongMessage, payload); err != nil {
				return nil, err
			}
		case kind&opcodeBits == websocket.CloseMessage && len(payload) >= 2:
			return nil, fmt.Errorf("the server closed a connection with %d %q", binary.BigEndian.Uint16(payload), payload[2:])
		default:
			return nil, fmt.Errorf("the server sent a frame that starts with %#x, and not a whole text message", kind)
		}
	}
}

// frameSize returns the sizes of a frame's header and payload, or zeros if the header is not all there.
func frameSize(frame []byte) (header int, payload uint64) {
	switch {
	case len(frame) >= 2 && frame[1] < 126:
		return 2, uint64(frame[1])
	case len(frame) >= 4 && frame[1] == 126:
		return 4, uint64(binary.BigEndian.Uint16(frame[2:]))
	case len(frame) >= 10:
		return 10, binary.BigEndian.Uint64(frame[2:])
	}
	return 0, 0
}

// until skips to the first message that has part in it.
func (s *socket) until(part string) ([]byte, error) {
	for {
		message, err := s.next()
		switch {
		case err != nil:
			return nil, err
		case bytes.Contains(message, []byte(part)):
			return message, nil
		case bytes.HasPrefix(message, []byte(`{"type":"error"`)):
			return nil, unexpected(message)
		}
	}
}

func unexpected(message []byte) error { return fmt.Errorf("the server sent %.300q", message) }

// streamRequest begins the request for an event stream.
func streamRequest(to node, options socketOptions) []byte {
	ids := 0
	if options.eventIDs {
		ids = 1
	}
	return fmt.Appendf(nil, "GET %s/sse?ids=%d&%s HTTP/1.1\r\nHost: %s\r\n", to.url.EscapedPath(), ids, options.query, to.url.Host)
}

// bufferedEvent is [socket.buffered] for an event stream. The load's pushes are one line each.
func (s *socket) bufferedEvent() ([]byte, error) {
	for {
		end := bytes.IndexByte(s.unread, '\n')
		if end < 0 {
			return nil, nil
		}
		message, isData := bytes.CutPrefix(s.unread[:end], []byte("data: "))
		s.unread = s.unread[end+1:]
		switch {
		case !isData:
		case bytes.HasPrefix(message, []byte(`{"type":"close"`)):
			return nil, unexpected(message)
		default:
			return message, nil
		}
	}
}
