package hub

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorilla/websocket"
)

// runSize is where a run ends. Larger writes are hardly cheaper by the byte.
const runSize = 64 << 10

// A run is whole frames, end to end, or for an event stream the bytes that stand for them. Once in
// an outbox or a link it never changes, so any number of connections can share it.
type run struct {
	frames        []byte
	options       *runOptions         // nil unless a message was published with some
	events, chunk atomic.Pointer[run] // see response.sharedEvents
	messages      uint32
	deliveries    uint32       // how many of the messages count in Stats.Deliveries
	holders       atomic.Int32 // connections that it waits for
}

// fill frames messages until the run is full, and returns the rest.
func (r *run) fill(messages [][]byte) [][]byte {
	count, size := 0, 0
	for count < len(messages) && len(r.frames)+size < runSize {
		size += maxHeader + len(messages[count])
		count++
	}
	r.frames = slices.Grow(r.frames, size)
	for _, message := range messages[:count] {
		r.frames = appendFrame(r.frames, textFrame, message)
		r.messages++
	}
	return messages[count:]
}

// The hub frames what it sends, so that many connections can share the bytes. These are the parts of
// a frame's first two bytes (RFC 6455, section 5.2).
const (
	finalBit   = 0x80
	deflateBit = 0x40
	controlBit = 0x08
	opcodeBits = 0x0f
	maskBit    = 0x80

	textFrame  = finalBit | websocket.TextMessage
	closeFrame = finalBit | websocket.CloseMessage
	pingFrame  = finalBit | websocket.PingMessage
	pongFrame  = finalBit | websocket.PongMessage
)

// maxHeader is the size of the longest header, without the mask that a client's has.
const maxHeader = 10

func appendFrame(frames []byte, kind byte, payload []byte) []byte {
	switch size := len(payload); {
	case size < 126:
		frames = append(frames, kind, byte(size))
	case size <= math.MaxUint16:
		frames = binary.BigEndian.AppendUint16(append(frames, kind, 126), uint16(size))
	default:
		frames = binary.BigEndian.AppendUint64(append(frames, kind, 127), uint64(size))
	}
	return append(frames, payload...)
}

// cutFrame undoes appendFrame for the first of frames.
func cutFrame(frames []byte) (payload, rest []byte) {
	size, body := uint64(frames[1]), frames[2:]
	switch size {
	case 126:
		size, body = uint64(binary.BigEndian.Uint16(body)), body[2:]
	case 127:
		size, body = binary.BigEndian.Uint64(body), body[8:]
	}
	return body[:size], body[size:]
}

// payloads yields the payload of each of frames.
func payloads(frames []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(frames) > 0 {
			var payload []byte
			if payload, frames = cutFrame(frames); !yield(payload) {
				return
			}
		}
	}
}

const (
	// minDeflate is the size below which deflating saves too little to try.
	minDeflate = 128

	// flushEnd ends the empty block of a flush. RFC 7692 leaves it out of every message.
	flushEnd = "\x00\x00\xff\xff"
)

// deflated returns the same messages for clients with permessage-deflate. Each
// is deflated on its own, so the result suits all of them, and stays plain if
// that is no longer.
func (r *run) deflated() *run {
	if len(r.frames) < minDeflate {
		return r
	}
	d := deflaters.Get().(*deflater)
	defer deflaters.Put(d)

	out := &run{messages: r.messages, options: r.options, deliveries: r.deliveries}
	for message := range payloads(r.frames) {
		if packed := d.deflate(message); len(packed) < len(message) {
			out.frames = appendFrame(out.frames, textFrame|deflateBit, packed)
		} else {
			out.frames = appendFrame(out.frames, textFrame, message)
		}
	}
	return out
}

type deflater struct {
	writer *flate.Writer
	output bytes.Buffer
}

var deflaters = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
	return &deflater{writer: writer}
}}

// deflate returns bytes that are valid until its next call, or message itself
// if that is too short to be worth it.
func (d *deflater) deflate(message []byte) []byte {
	if len(message) < minDeflate {
		return message
	}
	d.output.Reset()
	d.writer.Reset(&d.output)
	_, _ = d.writer.Write(message) // a bytes.Buffer does not fail
	_ = d.writer.Flush()
	return bytes.TrimSuffix(d.output.Bytes(), []byte(flushEnd))
}
