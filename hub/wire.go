package hub

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// A wire is a WebSocket's socket as gorilla sees it. It lets gorilla read without holding a
// goroutine or a buffer while the client is idle, and keeps it from writing, which is the hub's job.
// Only the connection's current reader uses it.
type wire struct {
	net.Conn
	conn      *Conn
	ws        *websocket.Conn
	input     *bufio.Reader // gorilla reads through it; it has a buffer only between borrowBuffer and returnBuffer
	handshake []byte        // the answer that gorilla wrote, until attach takes it
	frames    frameTracker

	inNextReader bool
	yielded      bool // the message that NextReader returns is emptyMessage
}

// attach follows the handshake, and returns the answer for the connection to send.
func (w *wire) attach(c *Conn, ws *websocket.Conn) (handshake []byte) {
	c.wire, w.conn, w.ws = w, c, ws
	*w.input = bufio.Reader{} // frees the buffer of net/http
	ws.SetPingHandler(c.pong)
	// gorilla counts bytes before inflating, and deflate makes some messages longer. The exact limit is in readMessage.
	limit := c.hub.config.MaxMessage
	if c.deflate {
		limit += limit/4 + 64
	}
	ws.SetReadLimit(limit)
	handshake, w.handshake = w.handshake, nil
	return handshake
}

// Write keeps the answer to the handshake, and drops the close frames that gorilla writes later.
// The hub sends its own, behind the messages that wait.
func (w *wire) Write(p []byte) (int, error) {
	if w.ws == nil {
		w.handshake = bytes.Clone(p)
	}
	return len(p), nil
}

// SetWriteDeadline ignores the deadlines of those close frames, which would cut the hub's writes short.
func (*wire) SetWriteDeadline(time.Time) error { return nil }

// emptyMessage is a text message of no bytes, masked as a client's must be.
const emptyMessage = "\x81\x80\x00\x00\x00\x00"

// Read is the source of w.input. After a ping or a pong, NextReader would wait for the next
// message, and so hold a goroutine for an idle client. Read then gives it emptyMessage instead.
func (w *wire) Read(p []byte) (int, error) {
	if w.frames.fault != nil {
		return 0, w.frames.fault
	}
	if w.inNextReader && w.frames.betweenMessages() {
		w.yielded = true
		return copy(p, emptyMessage), nil
	}
	n, err := w.Conn.Read(p)
	switch {
	case n > 0:
		w.conn.lastHeard.Store(w.conn.hub.now())
		return w.frames.track(p[:n]), nil
	case err == nil, errors.Is(err, os.ErrDeadlineExceeded): // see hasInput
		return 0, err
	default:
		return 0, errLost
	}
}

// nextMessage waits for input. It returns no reader if that held only control frames.
func (w *wire) nextMessage() (kind int, payload io.Reader, err error) {
	if _, err := w.input.Peek(1); err != nil {
		return 0, nil, err
	}
	w.inNextReader, w.yielded = true, false
	kind, payload, err = w.ws.NextReader()
	w.inNextReader = false
	if w.yielded {
		return 0, nil, err
	}
	return kind, payload, err
}

// hasInput reports whether bytes wait where the poller cannot see them.
func (w *wire) hasInput() bool {
	secure, ok := w.Conn.(*tls.Conn)
	if !ok {
		return w.input.Buffered() > 0
	}
	// Past its deadline, TLS gives what it has buffered and does not ask the socket.
	_ = secure.SetReadDeadline(time.Unix(1, 0))
	_, err := w.input.Peek(1)
	_ = secure.SetReadDeadline(time.Time{})
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// inputSize is the size of a read buffer. The payloads of larger messages bypass it.
const inputSize = 1024

var readBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, inputSize) }}

// borrowBuffer copies a pooled reader into w.input, since gorilla keeps that pointer for good.
func (w *wire) borrowBuffer() (borrowed *bufio.Reader) {
	borrowed = readBuffers.Get().(*bufio.Reader)
	*w.input = *borrowed
	w.input.Reset(w)
	return borrowed
}

func (w *wire) returnBuffer(borrowed *bufio.Reader) {
	*w.input = bufio.Reader{}
	readBuffers.Put(borrowed)
}

// A frameTracker follows where a client's frames begin and end, which gorilla does not tell. It
// also refuses the two kinds of bad frame that gorilla lets pass.
type frameTracker struct {
	fault      *closeError
	bodyLeft   uint64 // bytes of the current frame's mask and payload that have yet to come
	header     [maxHeader]byte
	headerSize uint8 // how much of the next frame's header has come
	fragmented bool  // a message has begun, and its last frame has not
}

func (t *frameTracker) betweenMessages() bool {
	return t.bodyLeft == 0 && t.headerSize == 0 && !t.fragmented
}

// track takes the next bytes from the client, and returns how many of them gorilla may have: all,
// unless it finds a fault.
func (t *frameTracker) track(input []byte) (good int) {
	const maskSize = 4
	for good < len(input) {
		if t.bodyLeft > 0 {
			skipped := min(t.bodyLeft, uint64(len(input)-good))
			good, t.bodyLeft = good+int(skipped), t.bodyLeft-skipped
			continue
		}
		t.header[t.headerSize] = input[good]
		t.headerSize++
		if t.headerSize == 2 {
			if t.fault = checkFrame(t.header[0], t.header[1]&^maskBit); t.fault != nil {
				return good
			}
		}
		good++
		if size, whole := payloadSize(t.header[:t.headerSize]); whole {
			t.bodyLeft, t.headerSize = maskSize+size, 0
			if t.header[0]&controlBit == 0 {
				t.fragmented = t.header[0]&finalBit == 0
			}
		}
	}
	return good
}

func checkFrame(first, size byte) *closeError {
	switch opcode := first & opcodeBits; {
	case first&deflateBit != 0 && opcode != websocket.TextMessage && opcode != websocket.BinaryMessage:
		return &closeError{websocket.CloseProtocolError, "RSV1 set on a frame that begins no message"}
	case opcode == websocket.CloseMessage && size == 1:
		return &closeError{websocket.CloseProtocolError, "half a code in close frame"}
	}
	return nil
}

// payloadSize reads the start of a frame's header, and reports whether that has the whole size.
func payloadSize(header []byte) (size uint64, whole bool) {
	switch {
	case len(header) == 2 && header[1]&^maskBit < 126:
		return uint64(header[1] &^ maskBit), true
	case len(header) == 4 && header[1]&^maskBit == 126:
		return uint64(binary.BigEndian.Uint16(header[2:])), true
	case len(header) == maxHeader:
		return binary.BigEndian.Uint64(header[2:]), true
	}
	return 0, false
}
