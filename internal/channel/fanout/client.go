package fanout

import (
	"context"
	"sync"
)

// A Conn is what fanning out needs of a connection of the hub.
type Conn interface {
	Send(frames ...[]byte)
	Subscribe(topic string)
	Unsubscribe(topic string)
	Drained(context.Context) error
	HasRoom() bool
}

// A Client is a connection and the dialect that it speaks.
type Client struct {
	// ID is the connection's id, which is also its name in the hub.
	ID      string
	Conn    Conn
	Encoder Encoder

	mu   sync.Mutex
	pace *pacer // nil while there is no job
}

// Send sends messages to this client alone.
func (c *Client) Send(encode Encode) {
	frames := encodeFrames(c.Encoder, encode)
	defer frames.release()
	c.Conn.Send(frames.list...)
}
