package stream

import (
	"bytes"
	"sync/atomic"

	"github.com/thump/thump/internal/push"
)

const (
	maxStash      = 16 << 20  // bytes in one stash
	maxStashes    = 128 << 20 // bytes in all of a node's
	entryOverhead = 100
)

// A stash keeps entries by number. A full one takes no more, which costs only a read of history.
// Nil is an empty stash, though not one to add to.
type stash struct {
	entries map[uint64]push.Entry
	bytes   int64
	total   *atomic.Int64
}

func (s *Streams) newStash() *stash {
	return &stash{entries: map[uint64]push.Entry{}, total: &s.stashed}
}

func cost(e push.Entry) int64 { return int64(len(e.Body)) + entryOverhead }

// add keeps a copy of e, in place of any other with its number.
func (s *stash) add(e push.Entry) {
	s.drop(e.Seq)
	if s.bytes+cost(e) <= maxStash && s.total.Load()+cost(e) <= maxStashes {
		e.Body = bytes.Clone(e.Body)
		s.entries[e.Seq] = e
		s.bytes += cost(e)
		s.total.Add(cost(e))
	}
}

func (s *stash) get(seq uint64) (e push.Entry, ok bool) {
	if s != nil {
		e, ok = s.entries[seq]
	}
	return e, ok
}

func (s *stash) drop(seq uint64) {
	if e, ok := s.get(seq); ok {
		delete(s.entries, seq)
		s.bytes -= cost(e)
		s.total.Add(-cost(e))
	}
}

func (s *stash) dropThrough(last uint64) {
	if s == nil {
		return
	}
	for seq := range s.entries {
		if seq <= last {
			s.drop(seq)
		}
	}
}

// discard gives the stash's bytes back, and returns the nil to put in its place.
func (s *stash) discard() *stash {
	if s != nil {
		s.total.Add(-s.bytes)
	}
	return nil
}
