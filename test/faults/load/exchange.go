//go:build unix

package load

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/test/harness"
)

// enqueue makes one try to publish over AMQP, and reports whether it was confirmed.
func (l *Load) enqueue(key string, message harness.Object) bool {
	body, err := json.Marshal(message)
	return err == nil && l.Queue(l.ctx, key, body) == nil
}

// An exchange publishes as a careful backend does: persistent, mandatory and
// confirmed, one message at a time.
type exchange struct {
	urls   []string // tried in turn
	name   string
	socket atomic.Pointer[net.Conn] // closing it ends any call of the library

	mu       sync.Mutex
	channel  *amqp.Channel // nil until dialled, and after a failure
	returned chan amqp.Return
	dials    int
}

func (e *exchange) publish(ctx context.Context, key string, body []byte) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.channel == nil {
		err = e.dial(ctx)
	}
	if err == nil {
		err = e.confirm(ctx, key, body)
	}
	if err != nil {
		e.channel = nil
		e.hangUp()
	}
	return err
}

func (e *exchange) dial(ctx context.Context) error {
	url := e.urls[e.dials%len(e.urls)]
	e.dials++
	conn, err := amqp.DialConfig(url, amqp.Config{Dial: func(network, addr string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		e.socket.Store(&socket)
		return socket, socket.SetDeadline(time.Now().Add(5 * time.Second)) // the library lifts it after the handshake
	}})
	if err != nil {
		return err
	}
	if e.channel, err = conn.Channel(); err != nil {
		return err
	}
	e.returned = e.channel.NotifyReturn(make(chan amqp.Return, 1))
	return e.channel.Confirm(false)
}

func (e *exchange) confirm(ctx context.Context, key string, body []byte) error {
	confirmation, err := e.channel.PublishWithDeferredConfirmWithContext(ctx, e.name, key, true, false,
		amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
	if err != nil {
		return err
	}
	if acked, err := confirmation.WaitContext(ctx); !acked || len(e.returned) > 0 {
		return errors.Join(errors.New("no queue took the message"), err)
	}
	return nil
}

func (e *exchange) hangUp() {
	if socket := e.socket.Load(); socket != nil {
		_ = (*socket).Close()
	}
}
