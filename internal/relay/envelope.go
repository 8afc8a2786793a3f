package relay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/thump/thump/internal/push"
)

// An envelope is one bus message: the magic, the format, and then messages end to end.
//
//	kind (1 byte)  seq, tag, prev (8 each)  length of target (2)  length of body (4)  target  body
//
// Numbers are big-endian. No JSON starts with the magic.
const (
	magic       = "\x00thump"
	format      = 1
	headerSize  = 1 + 3*8 + 2 + 4
	maxEnvelope = 1 << 20 // unless one message is larger
)

var errCutShort = errors.New("a bus message is cut short")

func (m *Message) size() int { return headerSize + len(m.Target) + len(m.Body) }

func pack(messages []Message) (envelopes [][]byte) {
	for len(messages) > 0 {
		count, size := 1, len(magic)+1+messages[0].size()
		for ; count < len(messages) && size+messages[count].size() <= maxEnvelope; count++ {
			size += messages[count].size()
		}
		envelope := append(append(make([]byte, 0, size), magic...), format)
		for _, m := range messages[:count] {
			envelope = append(envelope, byte(m.Kind))
			envelope = binary.BigEndian.AppendUint64(envelope, m.Seq)
			envelope = binary.BigEndian.AppendUint64(envelope, m.Tag)
			envelope = binary.BigEndian.AppendUint64(envelope, m.Prev)
			envelope = binary.BigEndian.AppendUint16(envelope, uint16(len(m.Target)))
			envelope = binary.BigEndian.AppendUint32(envelope, uint32(len(m.Body)))
			envelope = append(append(envelope, m.Target...), m.Body...)
		}
		envelopes, messages = append(envelopes, envelope), messages[count:]
	}
	return envelopes
}

func isEnvelope(body []byte) bool {
	return len(body) > len(magic) && bytes.HasPrefix(body, []byte(magic))
}

func unpack(envelope []byte, each func(Message)) error {
	if found := envelope[len(magic)]; found != format {
		return fmt.Errorf("a bus message has format %d, and this release reads only format %d; upgrade this node", found, format)
	}
	for rest := envelope[len(magic)+1:]; len(rest) > 0; {
		if len(rest) < headerSize {
			return errCutShort
		}
		m := Message{Kind: Kind(rest[0])}
		m.Seq, m.Tag, m.Prev = binary.BigEndian.Uint64(rest[1:]), binary.BigEndian.Uint64(rest[9:]), binary.BigEndian.Uint64(rest[17:])
		bodyAt := headerSize + uint64(binary.BigEndian.Uint16(rest[25:]))
		end := bodyAt + uint64(binary.BigEndian.Uint32(rest[27:]))
		if uint64(len(rest)) < end {
			return errCutShort
		}
		m.Target, m.Body, rest = push.Target(rest[headerSize:bodyAt]), rest[bodyAt:end:end], rest[end:]
		each(m)
	}
	return nil
}
