package stream

import (
	"bytes"

	"github.com/thump/thump/internal/model"
)

const (
	maxBuffer     = 16 << 20 // bytes in one buffer
	entryOverhead = 100
)

// A buffer keeps entries by number. A full one takes no more, which costs only a read of history.
// A nil buffer is empty, and has every method but add.
type buffer struct {
	entries map[uint64]model.Entry
	bytes   int64
	streams *Streams
}

func (s *Streams) newBuffer() *buffer {
	return &buffer{entries: map[uint64]model.Entry{}, streams: s}
}

func (s *Streams) canBuffer(bytes int64) bool { return s.buffered.Load()+bytes <= s.MaxBuffered }

func cost(e model.Entry) int64 { return int64(e.Size()) + entryOverhead }

// add keeps a copy of e, in place of any other with its number.
func (b *buffer) add(e model.Entry) {
	b.drop(e.Seq)
	if b.bytes+cost(e) <= maxBuffer && b.streams.canBuffer(cost(e)) {
		e.Data = bytes.Clone(e.Data)
		b.entries[e.Seq] = e
		b.bytes += cost(e)
		b.streams.buffered.Add(cost(e))
	}
}

func (b *buffer) get(seq uint64) (e model.Entry, ok bool) {
	if b != nil {
		e, ok = b.entries[seq]
	}
	return e, ok
}

func (b *buffer) drop(seq uint64) {
	if e, ok := b.get(seq); ok {
		delete(b.entries, seq)
		b.bytes -= cost(e)
		b.streams.buffered.Add(-cost(e))
	}
}

func (b *buffer) dropThrough(last uint64) {
	if b == nil {
		return
	}
	for seq := range b.entries {
		if seq <= last {
			b.drop(seq)
		}
	}
}

// discard gives the buffer's bytes back, and returns the nil to put in its place.
func (b *buffer) discard() *buffer {
	if b != nil {
		b.streams.buffered.Add(-b.bytes)
	}
	return nil
}
