package relay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// An envelope is one bus message: the magic, the format, and then messages end to end.
//
//	kind (1 byte)  seq, tag, prev (8 each)  length of target (2)  length of body (4)  target  body
//
// Numbers are big-endian. No JSON starts with the magic. The format grows without a new number: a
// node skips the kinds that it does not know, and the fields of a body that it does not know.
const (
	magic       = "\x00thump"
	format      = 1
	headerSize  = 1 + 3*8 + 2 + 4
	maxEnvelope = 1 << 20 // unless one message is larger
)

var errCutShort = errors.New("a bus message is cut short")

// size returns about what the message takes in an envelope.
func (m Message) size() int { return headerSize + len(m.Target) + m.bodySize() }

// repeats reports whether the message at an index is a copy of the push before it, as in a list.
func repeats(messages []Message, i int) bool {
	return i > 0 && messages[i].Kind == Push && messages[i-1].Kind == Push && messages[i].Entry.Shares(messages[i-1].Entry.Message)
}

func pack(messages []Message) (envelopes [][]byte) {
	for len(messages) > 0 {
		count, size := 0, len(magic)+1
		for ; count < len(messages); count++ {
			more := messages[count].size()
			if repeats(messages, count) {
				more = headerSize + len(messages[count].Target)
			}
			if count > 0 && size+more > maxEnvelope {
				break
			}
			size += more
		}
		envelope := append(append(make([]byte, 0, size), magic...), format)
		for i, m := range messages[:count] {
			if repeats(messages, i) {
				m.Kind = samePush
			}
			envelope = m.appendTo(envelope)
		}
		envelopes, messages = append(envelopes, envelope), messages[count:]
	}
	return envelopes
}

func (m *Message) appendTo(envelope []byte) []byte {
	envelope = append(envelope, byte(m.Kind))
	envelope = binary.BigEndian.AppendUint64(envelope, m.Entry.Seq)
	envelope = binary.BigEndian.AppendUint64(envelope, m.Entry.Tag)
	envelope = binary.BigEndian.AppendUint64(envelope, m.Entry.Prev)
	envelope = binary.BigEndian.AppendUint16(envelope, uint16(len(m.Target)))
	lengthAt := len(envelope)
	envelope = append(binary.BigEndian.AppendUint32(envelope, 0), m.Target...)
	bodyAt := len(envelope)
	envelope = m.appendBody(envelope)
	binary.BigEndian.PutUint32(envelope[lengthAt:], uint32(len(envelope)-bodyAt))
	return envelope
}

func isEnvelope(body []byte) bool {
	return len(body) > len(magic) && bytes.HasPrefix(body, []byte(magic))
}

// unpack passes on every message that it can read. Its error is about one that it could not.
func unpack(envelope []byte, each func(Message)) (unreadable error) {
	if found := envelope[len(magic)]; found != format {
		return fmt.Errorf("a bus message has format %d, and this release reads only format %d; upgrade this node", found, format)
	}
	var previous model.Message // of the last push
	for rest := envelope[len(magic)+1:]; len(rest) > 0; {
		if len(rest) < headerSize {
			return errCutShort
		}
		bodyAt := headerSize + uint64(binary.BigEndian.Uint16(rest[25:]))
		end := bodyAt + uint64(binary.BigEndian.Uint32(rest[27:]))
		if uint64(len(rest)) < end {
			return errCutShort
		}
		m := Message{Kind: Kind(rest[0]), Target: model.Target(rest[headerSize:bodyAt])}
		m.Entry.Seq, m.Entry.Tag, m.Entry.Prev = binary.BigEndian.Uint64(rest[1:]), binary.BigEndian.Uint64(rest[9:]), binary.BigEndian.Uint64(rest[17:])
		err := m.readBody(rest[bodyAt:end], previous)
		if m.Kind == Push {
			previous = m.Entry.Message
		}
		if err != nil {
			unreadable = fmt.Errorf("a bus message of kind %d: %w", m.Kind, err)
		} else {
			each(m)
		}
		rest = rest[end:]
	}
	return unreadable
}

// taskFields is room for what a body about a task has beside its message.
const taskFields = 100

func (m *Message) bodySize() int {
	switch m.Kind {
	case Push:
		return codec.StoredSize(m.Entry.Message)
	case Attempt:
		return taskFields + m.Attempt.Size()
	case TaskEnd:
		return taskFields + len(m.TaskEnd.ID)
	}
	return len(m.Body)
}

// appendBody writes a push in its stored form, and what is about a task as a JSON object.
func (m *Message) appendBody(dst []byte) []byte {
	switch m.Kind {
	case Push:
		return codec.AppendStored(dst, m.Entry.Message)
	case Attempt:
		return codec.Write(dst).Attempt(*m.Attempt).End()
	case TaskEnd:
		return codec.Write(dst).TaskEnd(*m.TaskEnd).End()
	}
	return append(dst, m.Body...)
}

func (m *Message) readBody(body []byte, previous model.Message) (err error) {
	switch m.Kind {
	case Push:
		m.Entry.Message, err = codec.ParseStored(body)
	case samePush:
		m.Kind, m.Entry.Message = Push, previous
		if previous.Data == nil {
			err = errors.New("it repeats a push that could not be read")
		}
	case Attempt:
		o := codec.ParseObject(body)
		m.Attempt, err = new(o.Attempt()), o.Err()
	case TaskEnd:
		o := codec.ParseObject(body)
		m.TaskEnd, err = new(o.TaskEnd()), o.Err()
	case Question, Answer:
		m.Body = body
	}
	return err
}
