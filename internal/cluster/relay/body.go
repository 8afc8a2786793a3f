package relay

import (
	"errors"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// A push's body is its stored form, and those about tasks are JSON objects. A node of store
// format 1 passes a body on to its clients unread, so fields keep their names and their order.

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

func (m *Message) appendBody(dst []byte) []byte {
	switch m.Kind {
	case Push:
		return codec.AppendStored(dst, m.Entry.Message)
	case Attempt:
		return codec.Write(dst).String("type", "task").Attempt(*m.Attempt).End()
	case TaskEnd:
		return codec.Write(dst).String("type", "task_end").TaskEnd(*m.TaskEnd).End()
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
