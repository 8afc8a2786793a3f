package hub_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/hub"
)

const finalCode = 4003

func testStream(ids bool) hub.EventStream {
	stream := hub.EventStream{
		Close: func(code int, _ string) ([]byte, bool) { return fmt.Append(nil, "close ", code), code == finalCode },
		Retry: time.Second,
	}
	if ids {
		stream.AppendID = func(dst, message []byte) []byte { return append(dst, message[0]) }
	}
	return stream
}

// openStream returns the two ends of an event stream that is subscribed to the topic "t".
func (r *rig) openStream(requestLine, accept string) (*hub.Conn, *http.Response) {
	r.t.Helper()
	socket, err := net.Dial("tcp", strings.TrimPrefix(r.url, "ws://"))
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(patience))
	_, _ = fmt.Fprintf(socket, "%s\r\nHost: hub\r\nAccept: %s\r\n\r\n", requestLine, accept)
	response, err := http.ReadResponse(bufio.NewReader(socket), nil)
	if err != nil {
		r.t.Fatal(err)
	}
	conn := receive(r.t, r.upgraded)
	conn.Subscribe("t")
	conn.Start(&peer{closed: make(chan struct{})})
	return conn, response
}

func TestAStreamEndsCleanlyUnlessAnEventSourceShouldComeBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, "tcp", hub.Config{PingInterval: time.Hour})
	type stream struct {
		name     string
		conn     *hub.Conn
		response *http.Response
		code     int
		want     string
		clean    bool
	}
	var streams []stream
	for query, events := range map[string]string{
		"":     "retry: 1000\ndata: one\n\ndata: two\ndata: lines\n\ndata: close %d\n\n",
		"?ids": "retry: 1000\ndata: one\nid: o\n\ndata: two\ndata: lines\nid: t\n\ndata: close %d\nid: c\n\n",
	} {
		for _, version := range []string{"1.0", "1.1"} {
			for _, accept := range []string{"*/*", "text/event-stream"} {
				for _, code := range []int{1012, finalCode} {
					s := stream{name: fmt.Sprint(query, " ", version, " ", accept, " ", code), code: code}
					s.want, s.clean = fmt.Sprintf(events, code), code == finalCode || accept == "*/*"
					s.conn, s.response = r.openStream("GET /stream"+query+" HTTP/"+version, accept) //nolint:bodyclose // The socket is closed.
					if chunked := len(s.response.TransferEncoding) > 0; chunked != (version == "1.1") {
						t.Errorf("%s: chunked is %v", s.name, chunked)
					}
					streams = append(streams, s)
				}
			}
		}
	}
	r.Publish("t", hub.Options{}, []byte("one"), []byte("two\r\nlines"))
	for _, s := range streams {
		s.conn.Close(s.code, "")
		if got, err := io.ReadAll(s.response.Body); string(got) != s.want || (err == nil) != s.clean {
			t.Errorf("%s: got %q and the error %v", s.name, got, err)
		}
	}
}

func TestStreamsWithoutIDsShareTheirChunks(t *testing.T) {
	t.Parallel()
	r := newRig(t, "tcp", hub.Config{})
	for range 12 {
		r.openStream("GET /stream HTTP/1.1", "text/event-stream") //nolint:bodyclose // The socket is closed.
	}
	const count = 100
	for n := range count {
		r.Publish("t", hub.Options{}, []byte(numbered(n, bulky)))
	}
	var unsent int64
	eventually(t, "the unread events wait", func() bool { unsent = r.Stats().Unsent; return unsent > count*bulky/2 })
	r.Publish("t", hub.Options{}, []byte("last"))
	for range 20 {
		time.Sleep(time.Millisecond)
		unsent = max(unsent, r.Stats().Unsent)
	}
	if unsent > 2*count*bulky {
		t.Errorf("%d bytes wait for %d that were published", unsent, count*bulky)
	}
}
