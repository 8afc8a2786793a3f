//go:build unix

// Package acceptance holds real nodes against the public contract, alone and as a cluster.
package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = harness.Object

// A pair is two nodes, which are one and the same in single-node mode. Backends use a and clients b.
type pair struct {
	*testing.T
	a, b *harness.Node
}

// onPair runs the cases side by side on one pair in each mode. They keep apart by using their own names.
func onPair(t *testing.T, flags []string, cases ...func(pair)) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		a, b := cluster.Start(), cluster.Start()
		for _, run := range cases {
			name := runtime.FuncForPC(reflect.ValueOf(run).Pointer()).Name()
			t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
				t.Parallel()
				run(pair{t, a.For(t), b.For(t)})
			})
		}
	}, flags...)
}

// name returns a user, id or channel suffix that no other case has.
func (p pair) name(suffix string) string {
	return p.Name()[strings.LastIndex(p.Name(), "/")+1:] + "-" + suffix
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.2000s, want %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%.2000q does not contain %q", text, want)
	}
}

// refused checks an error answer.
func refused(t testing.TB, r harness.Response, status int, code, says string) {
	t.Helper()
	var body struct {
		Error struct{ Code, Message string }
	}
	r.Want(status).Decode(&body)
	equal(t, "code", body.Error.Code, code)
	contains(t, body.Error.Message, says)
}

// denied checks that the next frame is an error.
func denied(t testing.TB, s *harness.Socket, code, says string) {
	t.Helper()
	frame := s.Expect("error")
	equal(t, frame.Raw, frame.Code, code)
	contains(t, frame.Message, says)
}

// listen connects with no token, and returns once the channel is subscribed.
func listen(n *harness.Node, channel string) *harness.Socket {
	s := n.Dial("channel=" + url.QueryEscape(channel))
	s.Expect("hello")
	s.Expect("subscribed")
	return s
}

// connect connects with a token, and returns once @all and @me are subscribed.
func connect(n *harness.Node, token string) *harness.Socket {
	s := n.Dial("token=" + token)
	s.Expect("hello")
	s.Expect("subscribed")
	s.Expect("subscribed")
	return s
}

func signIn(n *harness.Node, user string, channels ...string) *harness.Socket {
	return connect(n, n.Token(user, channels...))
}

func subscribe(s *harness.Socket, channel string) harness.Frame {
	s.Send(object{"type": "subscribe", "channel": channel})
	return s.Expect("subscribed")
}

func issue(n *harness.Node, request object) string {
	return n.Post("/v1/tokens", request).Want(http.StatusOK).Object()["token"].(string)
}

// kinds lists the types of the frames.
func kinds(frames []harness.Frame) (types string) {
	for _, frame := range frames {
		types += frame.Type + " "
	}
	return strings.TrimSpace(types)
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
