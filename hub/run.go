package hub

import (
	"slices"
	"sync/atomic"
)

// runSize is where a run ends. Larger writes are hardly cheaper by the byte.
const runSize = 64 << 10

// A run is whole frames, end to end. Once in an outbox or a link it never
// changes, so any number of connections can share it.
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

func (c *Conn) closeRun(code int, reason string) *run {
	if c.stream != nil {
		var message []byte
		message, c.stream.final = c.stream.Close(code, reason)
		return &run{frames: appendFrame(nil, textFrame, message), messages: 1}
	}
	return &run{frames: appendFrame(nil, closeFrame, closePayload(code, reason))}
}
