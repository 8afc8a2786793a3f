package fanout

import (
	"slices"

	"github.com/thump/thump/hub"
)

// A Hub is what fanning out needs of the hub.
type Hub interface {
	Publish(topic string, options hub.Options, frames ...[]byte)
}

// A Topic is the clients of this node that get the same messages. In the hub it is one topic for
// each dialect among them. It has no lock: its owner orders the calls, as it orders the messages.
type Topic struct {
	Name     string
	dialects []dialect
}

// A dialect is the part of a topic that shares an encoder.
type dialect struct {
	encoder  Encoder
	hubTopic string
	clients  int
}

func (t *Topic) find(encoder Encoder) int {
	return slices.IndexFunc(t.dialects, func(d dialect) bool { return d.encoder == encoder })
}

// Add has a client, which must not be in the topic, get what is published from now on.
func (t *Topic) Add(c *Client) {
	i := t.find(c.Encoder)
	if i < 0 {
		i = len(t.dialects)
		t.dialects = append(t.dialects, dialect{encoder: c.Encoder, hubTopic: c.Encoder.Name() + "\t" + t.Name})
	}
	t.dialects[i].clients++
	c.Conn.Subscribe(t.dialects[i].hubTopic)
}

// Remove undoes Add.
func (t *Topic) Remove(c *Client) {
	i := t.find(c.Encoder)
	c.Conn.Unsubscribe(t.dialects[i].hubTopic)
	t.dialects[i].clients--
	if t.dialects[i].clients == 0 {
		t.dialects = slices.Delete(t.dialects, i, i+1)
	}
}

// Publish encodes a message once for each dialect, and hands the frames to the hub.
func (t *Topic) Publish(to Hub, options hub.Options, encode Encode) {
	t.PublishOr(to, options, encode, nil)
}

// PublishOr is Publish with another message, of at most one frame, for the client that the options
// leave out. If instead is nil, that client gets nothing.
func (t *Topic) PublishOr(to Hub, options hub.Options, encode, instead Encode) {
	for _, d := range t.dialects {
		frames := encodeFrames(d.encoder, encode)
		count := len(frames.list)
		options.Instead = nil
		if instead != nil {
			if instead(d.encoder, frames); len(frames.list) > count {
				options.Instead = frames.list[count]
			}
		}
		if count > 0 {
			to.Publish(d.hubTopic, options, frames.list[:count]...)
		}
		frames.release()
	}
}
