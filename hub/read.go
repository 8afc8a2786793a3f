package hub

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// notListening is the value of Conn.heard while it is the hub that does
	// not read, which must not count as the client's silence.
	notListening = math.MaxInt64

	// maxRunsBeforePong bounds what a client can make us keep by sending
	// pings and reading nothing.
	maxRunsBeforePong = 1024

	// inputSize is the most that one read takes. A reader keeps no larger buffer between messages.
	inputSize = 1024
)

var errGoodbye = errors.New("the client sent a close frame")

// A reader parses what a client sends. A parked connection has none, which is
// why the hub does not use a library's connection with its buffers and state.
type reader struct {
	conn    *Conn
	input   *bufio.Reader
	message []byte
}

var readers = sync.Pool{New: func() any {
	r := new(reader)
	r.input = bufio.NewReaderSize(r, inputSize)
	return r
}}

// Read is the source of r.input.
func (r *reader) Read(p []byte) (int, error) {
	n, err := r.conn.socket.Read(p)
	r.conn.heard.Store(r.conn.hub.now())
	return n, err
}

// read hands messages to the handler until the connection is parked or ends.
func (c *Conn) read() {
	// The last reader parked under the lock, so taking it also shows us its work.
	if c.currentState() == gone {
		return
	}
	if c.stream != nil {
		c.awaitHangUp()
		return
	}
	r := readers.Get().(*reader)
	r.conn = c
	r.input.Reset(r)
	err := r.readUntilParked()
	r.conn = nil
	readers.Put(r)
	if err == nil {
		return
	}

	if fault, ok := errors.AsType[*closeError](err); ok {
		c.Close(fault.code, fault.reason)
	}
	c.closeAfter(errLost, closeGoingAway)
	if !errors.Is(err, errGoodbye) {
		_, _ = io.Copy(io.Discard, c.socket) // until it hangs up or the linger ends; see endHalf
	}
	c.endHalf()
}

func (r *reader) readUntilParked() error {
	for {
		if err := r.readMessage(); err != nil {
			return err
		}
		if cap(r.message) > inputSize {
			r.message = nil
		}
		if !r.hasInput() && r.conn.park() {
			return nil
		}
	}
}

// hasInput reports whether bytes wait where the poller cannot see them.
func (r *reader) hasInput() bool {
	secure, ok := r.conn.socket.(*tls.Conn)
	if !ok {
		return r.input.Buffered() > 0
	}
	// Past its deadline, TLS gives what it has buffered and does not ask the socket.
	_ = secure.SetReadDeadline(time.Unix(1, 0))
	_, err := r.input.Peek(1)
	_ = secure.SetReadDeadline(time.Time{})
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// readMessage reads and handles one message, or one control frame between messages.
// An error means that no more can be read.
func (r *reader) readMessage() error {
	c, inMessage, deflated := r.conn, false, false
	r.message = r.message[:0]
	for {
		h, err := readHeader(r.input)
		if err != nil {
			return err
		}
		if fault := h.fault(inMessage, c.deflate); fault != "" {
			return &closeError{closeProtocolError, fault}
		}
		if h.has(controlBit) {
			if err := r.readControl(h); err != nil || !inMessage {
				return err
			}
			continue
		}

		inMessage, deflated = true, deflated || h.has(deflateBit)
		if err := r.readFragment(h, deflated); err != nil {
			return err
		}
		if h.has(finalBit) {
			return c.handle(r.message, deflated)
		}
	}
}

func (r *reader) readFragment(h header, deflated bool) (err error) {
	limit := r.conn.hub.config.MaxMessage
	if deflated {
		limit += limit/4 + 64 // deflate makes some messages longer; the exact limit is in handle
	}
	switch {
	case h.opcode() == opBinary:
		return &closeError{closeNotText, "send text messages, not binary ones"}
	case h.size > uint64(limit)-uint64(len(r.message)):
		return r.conn.tooLarge()
	}
	r.message, err = h.appendPayload(r.message, r.input)
	return err
}

func (r *reader) readControl(h header) error {
	payload, err := h.appendPayload(nil, r.input)
	switch {
	case err != nil:
		return err
	case h.first == pingFrame:
		r.conn.pong(payload)
	case h.first == closeFrame:
		status := parseClose(payload)
		if status == nil {
			return &closeError{closeProtocolError, "a close frame has a code or a reason that is not allowed"}
		}
		r.conn.closeAfter(status, status.code)
		return errGoodbye
	}
	return nil
}

func (c *Conn) handle(text []byte, deflated bool) (err error) {
	limit := c.hub.config.MaxMessage
	if deflated {
		text, err = inflate(text, limit+1)
	}
	switch {
	case err != nil:
		return &closeError{closeBadPayload, "the message does not inflate"}
	case int64(len(text)) > limit:
		return c.tooLarge()
	case !utf8.Valid(text):
		return &closeError{closeBadPayload, "the message is not valid UTF-8"}
	}

	c.callHandler(text)
	return nil
}

// callHandler passes a message on, unless the connection is closed. If it is closed meanwhile, the handler is told afterwards.
func (c *Conn) callHandler(text []byte) {
	c.mu.Lock()
	isOpen := c.state == open
	c.inHandler = isOpen
	c.mu.Unlock()
	if !isOpen {
		return
	}
	c.heard.Store(notListening)
	c.handler.Message(text)
	c.heard.Store(c.hub.now())

	c.mu.Lock()
	defer c.mu.Unlock()
	c.inHandler = false
	if c.state != open {
		go c.reportClosed()
	}
}

func (c *Conn) tooLarge() error {
	return &closeError{closeTooLarge, fmt.Sprintf("a message may have at most %d bytes", c.hub.config.MaxMessage)}
}

func (c *Conn) pong(payload []byte) {
	c.mu.Lock()
	hopeless := len(c.outbox) > maxRunsBeforePong
	c.mu.Unlock()
	if !hopeless {
		c.queueControl(&run{frames: appendFrame(nil, pongFrame, payload)})
	}
}

// park asks the poller to start a reader when there is input. If it reports
// true, the caller is no longer the connection's reader.
func (c *Conn) park() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.parkLocked()
}

func (c *Conn) parkLocked() bool {
	if c.fd == noFD || c.state == gone {
		return false
	}
	if c.hub.poller.watch(c.fd, c.id, c.watched) != nil {
		return false
	}
	c.watched = true
	return true
}

// awaitHangUp is the reader of a stream, whose client has nothing to say.
func (c *Conn) awaitHangUp() {
	_, _ = io.Copy(io.Discard, io.LimitReader(c.socket, inputSize))
	c.closeAfter(errLost, closeGoingAway)
	_, _ = io.Copy(io.Discard, c.socket) // until it hangs up or the linger ends; see endHalf
	c.endHalf()
}
