package model

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc64"
)

// A Position is a place in a target's history: just after one entry, or at the origin, before any.
//
// Numbers alone would not do, since a store that lost data hands out the same ones again. So each
// entry has a random tag and names its predecessor's. The origin's tag is the store's epoch.
type Position struct {
	Seq uint64
	Tag uint64
	// At is set only at the origin: when the history was seen to be empty, in Unix milliseconds.
	At int64
}

// Same reports whether p and q are the same place.
func (p Position) Same(q Position) bool { return p.Seq == q.Seq && p.Tag == q.Tag }

const cursorFormat = 1

var cursorTable = crc64.MakeTable(crc64.ECMA)

// mask is mixed into a cursor's tag, so that one target's cursor means nothing to another.
// It is crc64.Checksum, whose large stack frame would make every new connection grow its stack.
func (t Target) mask() uint64 {
	crc := ^uint64(0)
	for i := range len(t) {
		crc = cursorTable[byte(crc)^t[i]] ^ crc>>8
	}
	return ^crc
}

// Cursor returns the text that clients know a position in t's history by.
func (t Target) Cursor(p Position) string { return string(t.AppendCursor(make([]byte, 0, 32), p)) }

// AppendCursor appends the text of [Target.Cursor].
func (t Target) AppendCursor(dst []byte, p Position) []byte {
	raw := append(make([]byte, 0, 32), cursorFormat)
	raw = binary.BigEndian.AppendUint64(raw, p.Tag^t.mask())
	raw = binary.AppendUvarint(raw, p.Seq)
	if p.Seq == 0 {
		raw = binary.AppendVarint(raw, p.At)
	}
	return base64.RawURLEncoding.AppendEncode(dst, raw)
}

// Position reads a cursor. It reports false for text that is no cursor, or one of a newer format.
func (t Target) Position(cursor string) (p Position, ok bool) {
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(raw) < 10 {
		return Position{}, false
	}
	p.Tag = binary.BigEndian.Uint64(raw[1:]) ^ t.mask()
	if p.Seq, _ = binary.Uvarint(raw[9:]); p.Seq == 0 {
		p.At, _ = binary.Varint(raw[10:])
	}
	// Writing it again checks the format, and that nothing was cut off or added.
	return p, t.Cursor(p) == cursor
}

// An Entry is a push in its place in history. A volatile push is an entry with the zero position.
type Entry struct {
	Position
	Prev uint64 // the tag of the position before
	Message
	AddedAt int64 // in Unix milliseconds; only in an entry that was read from history
}

// Follows reports whether e comes right after p.
func (e Entry) Follows(p Position) bool { return e.Seq == p.Seq+1 && e.Prev == p.Tag }

// Before returns the position that e follows. If that is the origin, at becomes its time.
func (e Entry) Before(at int64) Position {
	if e.Seq > 1 {
		at = 0
	}
	return Position{Seq: e.Seq - 1, Tag: e.Prev, At: at}
}
