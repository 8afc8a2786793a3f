package mq_test

import (
	"io"
	"net"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/mq"
)

func awaitFailure(t *testing.T, b *mq.Broker) string {
	t.Helper()
	eventually(t, "the dial to fail", func() bool { return strings.Contains(b.Ready().Error(), "cannot connect") })
	return b.Ready().Error()
}

func TestWrongPasswordIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	uri, err := amqp.ParseURI(r.url)
	must(t, err)
	uri.Password = "hunter2"
	if got := awaitFailure(t, r.dialAt(uri.String())); !strings.Contains(got, "user name and password") || strings.Contains(got, "hunter2") {
		t.Errorf("got %q", got)
	}
}

func TestBrokenHandshakeIsNotBlamedOnThePassword(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers int  // that get through
		stall   bool // rather than cut
		want    string
	}{
		"cut at the login":     {answers: 1, want: "ended during the handshake"},
		"cut at the vhost":     {answers: 2, want: "ended during the handshake"},
		"stalled at the login": {answers: 1, stall: true, want: "no answer within"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			link := r.newLinkWith(func(near, far net.Conn) {
				for range c.answers {
					answer := make([]byte, 4096)
					n, _ := far.Read(answer)
					_, _ = near.Write(answer[:n])
				}
				if c.stall {
					_, _ = io.Copy(io.Discard, far)
				} else {
					_, _ = far.Read(make([]byte, 1))
				}
			})
			if c.stall {
				link.url += "?connection_timeout=1000"
			}
			if got := awaitFailure(t, r.dialAt(link.url)); !strings.Contains(got, c.want) || strings.Contains(got, "password") {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
