package hub_test

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/thump/thump/hub"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds every wait; a passing test never comes near it.
const patience = time.Minute

// socketBuffer is small so that a client that stops reading is soon felt.
const socketBuffer = 64 << 10

// A rig is a hub behind an HTTP server on loopback.
type rig struct {
	*hub.Hub
	t        testing.TB
	url      string
	dialer   websocket.Dialer
	upgraded chan *hub.Conn
	protocol atomic.Pointer[hub.Protocol] // of the next client, if not the default
}

// onEveryPath runs a test on plain TCP, which on Linux is written directly, on
// the portable path that other systems take, and on TLS.
func onEveryPath(t *testing.T, config hub.Config, test func(*testing.T, *rig)) {
	t.Helper()
	t.Parallel()
	for _, path := range []string{"tcp", "portable", "tls"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, path, config))
		})
	}
}

func newRig(t testing.TB, path string, config hub.Config) *rig {
	t.Helper()
	r := &rig{Hub: hub.New(hub.WithLinger(config, patience)), t: t, upgraded: make(chan *hub.Conn, 1)}
	server := &httptest.Server{Config: &http.Server{ReadHeaderTimeout: patience, Handler: http.HandlerFunc(r.serve)}}
	if path == "pipe" { // which has no sockets, and so runs under synctest
		pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		server.Listener, r.dialer.NetDial = pipes, pipes.dial
	} else {
		server = httptest.NewUnstartedServer(server.Config.Handler)
	}
	if path != "pipe" && path != "roomy" { // which is plain TCP with the system's own buffers
		server.Listener = listener{server.Listener, path == "portable"}
	}
	if path == "tls" {
		server.StartTLS()
		r.dialer.TLSClientConfig = &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs, MinVersion: tls.VersionTLS13}
	} else {
		server.Start()
	}
	r.url = "ws" + strings.TrimPrefix(server.URL, "http")
	t.Cleanup(func() {
		server.Close()
		r.Close()
		if stats := r.Stats(); stats.Connections != 0 || stats.Unsent != 0 {
			t.Errorf("a closed hub still holds something: %+v", stats)
		}
	})
	return r
}

// serve opens an event stream at /stream, with ids if the query asks for them, and a WebSocket anywhere else.
func (r *rig) serve(w http.ResponseWriter, request *http.Request) {
	var conn *hub.Conn
	var err error
	if request.URL.Path == "/stream" {
		conn, err = r.Stream(w, request, testStream(request.URL.Query().Has("ids")))
	} else {
		conn, err = r.Upgrade(w, request, *cmp.Or(r.protocol.Swap(nil), &hub.Protocol{Subprotocol: "v1"}))
	}
	if err == nil {
		r.upgraded <- conn
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial(string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l.conns <- server
	return client, nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error { l.once.Do(func() { close(l.closed) }); return nil }
func (*pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }

type listener struct {
	net.Listener
	disguise bool
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	_ = conn.(*net.TCPConn).SetWriteBuffer(socketBuffer)
	if l.disguise {
		conn = struct{ net.Conn }{conn}
	}
	return conn, nil
}

// A peer is both ends of one connection, and its handler.
type peer struct {
	*hub.Conn
	t        testing.TB
	client   *websocket.Conn
	messages chan string
	closed   chan struct{}
}

func (p *peer) Message(text []byte) { p.messages <- string(text) }
func (p *peer) Closed()             { close(p.closed) }

// dial opens a connection and leaves starting it to the caller.
func (r *rig) dial() *peer {
	r.t.Helper()
	client, response, err := r.dialer.Dial(r.url, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	_ = response.Body.Close()
	r.t.Cleanup(func() { _ = client.Close() })
	_ = client.SetReadDeadline(time.Now().Add(patience))
	return &peer{Conn: receive(r.t, r.upgraded), t: r.t, client: client, messages: make(chan string), closed: make(chan struct{})}
}

func (r *rig) connect(topics ...string) *peer {
	r.t.Helper()
	p := r.dial()
	for _, topic := range topics {
		p.Subscribe(topic)
	}
	p.Start(p)
	return p
}

// crowd connects enough subscribers for a topic to be served in passes.
func (r *rig) crowd(topic string) []*peer {
	r.t.Helper()
	peers := make([]*peer, 12)
	for i := range peers {
		peers[i] = r.connect(topic)
	}
	return peers
}

func (p *peer) write(text string) {
	p.t.Helper()
	if err := p.client.WriteMessage(websocket.TextMessage, []byte(text)); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) writeRaw(frames ...byte) {
	p.t.Helper()
	if _, err := p.client.NetConn().Write(frames); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) read() string {
	p.t.Helper()
	kind, text, err := p.client.ReadMessage()
	if err != nil || kind != websocket.TextMessage {
		p.t.Fatalf("read a message of type %d: %v", kind, err)
	}
	return string(text)
}

func (p *peer) expect(messages ...string) {
	p.t.Helper()
	for _, want := range messages {
		if got := p.read(); got != want {
			p.t.Fatalf("got %.40q (%d bytes), want %.40q (%d bytes)", got, len(got), want, len(want))
		}
	}
}

// readUntilClose returns the messages ahead of the close frame, and its reason.
func (p *peer) readUntilClose(code int) (messages []string, reason string) {
	p.t.Helper()
	for {
		_, text, err := p.client.ReadMessage()
		if err == nil {
			messages = append(messages, string(text))
			continue
		}
		closed, ok := errors.AsType[*websocket.CloseError](err)
		if !ok || closed.Code != code {
			p.t.Fatalf("after %d messages: %v, want close %d", len(messages), err, code)
		}
		receive(p.t, p.closed)
		return messages, closed.Text
	}
}

func receive[T any](t testing.TB, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatal("waited in vain")
	}
	return v
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// numbered is a message of the given size that starts with its number.
func numbered(n, size int) string {
	number := fmt.Sprintf("%08d", n)
	return number + strings.Repeat(".", size-len(number))
}

func expectNumbered(t *testing.T, messages []string, size int) {
	t.Helper()
	for i, got := range messages {
		if got != numbered(i, size) {
			t.Fatalf("message %d is %.20q of %d bytes", i, got, len(got))
		}
	}
}
