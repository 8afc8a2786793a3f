package hub

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"time"
)

// An EventStream says how a client of Server-Sent Events is served. It gets
// each message as the data of an unnamed event, with line breaks as "\n".
type EventStream struct {
	// Close returns the last message, which stands for a close frame.
	Close func(code int, reason string) []byte

	// AppendID, unless it is nil, appends the id of a message's event, or
	// nothing. It is called for the messages that are really written, one at a
	// time and in order. Such a client shares no bytes with others, so each
	// message costs more.
	AppendID func(dst, message []byte) []byte

	// Retry is how long a browser waits before it connects again.
	Retry time.Duration
}

// keepalive is a comment. It stands for a ping, though nothing answers it.
const keepalive = ":\n\n"

// Stream is [Hub.Upgrade] for Server-Sent Events over HTTP/1. It answers with
// the headers of w and its own. The connection shares topics with WebSockets,
// and its [Handler] gets no message. On Linux a client that acknowledges
// nothing for two ping intervals is dropped.
func (h *Hub) Stream(w http.ResponseWriter, stream EventStream) (*Conn, error) {
	socket, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, fmt.Errorf("hub: %w", err)
	}
	limitUnacknowledged(socket, 2*h.config.PingInterval)
	c := h.newConn(socket)
	c.stream = &stream
	return h.launch(c, streamHead(w.Header(), stream.Retry))
}

// streamHead returns all that precedes the first event's data. The body ends
// with the connection, so it needs no chunks and can be shared as it is.
func streamHead(header http.Header, retry time.Duration) []byte {
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-cache, no-store, no-transform")
	header.Set("Connection", "close")
	header.Set("X-Accel-Buffering", "no")
	head := bytes.NewBufferString("HTTP/1.1 200 OK\r\n")
	_ = header.Write(head) // a bytes.Buffer does not fail
	head.WriteString("\r\n")
	if retry > 0 {
		fmt.Fprintf(head, "retry: %d\n", retry.Milliseconds())
	}
	return head.Bytes()
}

// hasIDs reports whether the connection's events are its own. Its outbox holds
// the runs that WebSockets get, and they become events only as they are written.
func (c *Conn) hasIDs() bool { return c.stream != nil && c.stream.AppendID != nil }

// awaitHangUp is the reader of a stream, whose client has nothing to say.
func (c *Conn) awaitHangUp() {
	_, _ = io.Copy(io.Discard, io.LimitReader(c.socket, inputSize))
	c.closeAfter(errLost, closeGoingAway)
	_, _ = io.Copy(io.Discard, c.socket) // until it hangs up or the linger ends; see endHalf
	c.endHalf()
}

// asEvents returns the run's messages as events without ids, which all streams share.
func (r *run) asEvents() *run {
	if r.events.Load() == nil {
		size := len(r.frames) + int(r.messages)*len("data: \n\n")
		events := &run{frames: make([]byte, 0, size), messages: r.messages, deliveries: r.deliveries}
		for rest := r.frames; len(rest) > 0; {
			var message []byte
			message, rest = cutFrame(rest)
			events.frames = appendData(events.frames, message)
		}
		r.events.CompareAndSwap(nil, events)
	}
	return r.events.Load()
}

// appendEvent appends a message's event with its id.
func (s *EventStream) appendEvent(dst, message []byte) []byte {
	const field = "id: "
	withID := s.AppendID(append(dst, field...), message)
	if len(withID) == len(dst)+len(field) {
		return appendData(dst, message)
	}
	return appendData(append(withID, '\n'), message)
}

// appendData appends a data field for each line of the message, and ends the event.
func appendData(dst, message []byte) []byte {
	if bytes.IndexByte(message, '\r') >= 0 {
		message = bytes.ReplaceAll(message, []byte("\r\n"), []byte("\n"))
		message = bytes.ReplaceAll(message, []byte("\r"), []byte("\n"))
	}
	for line := range bytes.SplitSeq(message, []byte("\n")) {
		dst = append(append(append(dst, "data: "...), line...), '\n')
	}
	return append(dst, '\n')
}
