package hub

import (
	"bytes"
	"compress/flate"
	"io"
	"strings"
	"sync"
)

const (
	// minDeflate is the size below which deflating saves too little to try.
	minDeflate = 128

	// flushEnd ends the empty block of a flush. RFC 7692 leaves it out of every message.
	flushEnd = "\x00\x00\xff\xff"
	// lastBlock ends the stream, or the inflater would want more.
	lastBlock = "\x01" + flushEnd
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

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// inflate returns up to limit bytes of a client's message.
func inflate(message []byte, limit int64) ([]byte, error) {
	inflater := inflaters.Get().(io.Reader)
	defer inflaters.Put(inflater)
	stream := io.MultiReader(bytes.NewReader(message), strings.NewReader(flushEnd+lastBlock))
	if err := inflater.(flate.Resetter).Reset(stream, nil); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(inflater, limit))
}
