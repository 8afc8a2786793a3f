//go:build unix

package acceptance

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/test/harness"
)

func TestEventStreams(t *testing.T) {
	onPair(t, []string{"--allowed-origins=https://app.example.com", "--max-client-message=4KiB"},
		streamHasTheFramesOfASocket, streamKeepsLineBreaksInOneEvent, streamTakesChannelTokens, streamFollowsTheOriginRule,
		streamResumesFromEveryEvent, streamIsResetByAForeignID, streamWithIDsHasSixteenChannels, streamIsToldToStayAway,
		streamIsPresentUntilItHangsUp, streamMovesItsIDPastAPushThatExcludesIt,
		postAnswersTasks, postReadsHistory, postSends, postNeedsMembership, postObeysRemovals, postRefusesBadRequests)
}

// No WebSocket shares these nodes: one that was slow to answer a ping would be closed.
func TestEventStreamsAreKeptAlive(t *testing.T) {
	onPair(t, []string{"--ping-interval=2s"}, streamHasSignsOfLife)
}

// openStream returns once the stream has so many subscriptions.
func openStream(n *harness.Node, query string, subscriptions int, headers ...string) (*harness.Stream, harness.Frame) {
	s := n.Stream(query, headers...)
	hello := s.Expect("hello")
	for range subscriptions {
		s.Expect("subscribed")
	}
	return s, hello
}

func streamMovesItsIDPastAPushThatExcludesIt(p pair) {
	first, second := "public:"+p.name("a"), "public:"+p.name("b")
	query := "channel=" + first + "&channel=" + second
	s, hello := openStream(p.b, query, 2)
	p.a.Post("/v1/pushes", object{"channels": []string{first, second}, "data": "own", "exclude": hello.Connection}).Want(http.StatusOK)
	s.Expect("cursor")
	s.Expect("cursor")
	s.Close()

	// This is another connection, which would get the excluded pushes if the id were still before them.
	resumed, _ := openStream(p.a, query, 2, "Last-Event-ID", s.LastID)
	for _, channel := range []string{first, second} {
		p.a.Publish(channel, "next")
		equal(p, channel, string(resumed.Expect("push").Data), `"next"`)
	}
}

func streamHasTheFramesOfASocket(p pair) {
	user, room := p.name("ann"), p.name("room")
	token := p.a.Token(user, room)
	p.a.Publish(room, "old")
	query := "channel=secret&last[" + room + "]=1"
	socket := p.b.Dial(query + "&token=" + token)
	withIDs, bare := p.b.Stream(query+"&token="+token), p.b.Stream(query+"&ids=0", "Authorization", "Bearer "+token)
	equal(p, "type", bare.Header.Get("Content-Type"), "text/event-stream")
	equal(p, "user", []string{socket.Next().User, withIDs.Next().User, bare.Next().User}, []string{user, user, user})
	alike := func(types ...string) {
		for _, frameType := range types {
			want := socket.Expect(frameType)
			for _, s := range []*harness.Stream{withIDs, bare} {
				if got := s.Expect(frameType); frameType != "subscribed" { // whose cursor may hold the time
					equal(p, frameType, got.Raw, want.Raw)
				}
			}
		}
	}
	alike("subscribed", "subscribed", "error", "subscribed", "push")
	p.a.Post("/v1/pushes", object{"user": user, "event": "e", "data": "\u2028é"}).Want(http.StatusOK)
	alike("push")
	p.a.Post("/v1/pushes", object{"channel": room, "volatile": true, "data": strings.Repeat("x", 200_000)}).Want(http.StatusOK)
	alike("push")
	p.a.Post("/v1/tasks", object{"user": user, "data": 1}).Want(http.StatusAccepted)
	alike("task")
	equal(p, "ids", []bool{withIDs.LastID != "", bare.LastID != ""}, []bool{true, false})

	harness.Eventually(p, "streams in the timeline", func() bool {
		return strings.Count(string(p.a.Get("/v1/users/"+user+"/timeline").Body), `"transport":"sse"`) == 2
	})
}

func streamKeepsLineBreaksInOneEvent(p pair) {
	channel := "public:" + p.name("lines")
	for _, ids := range []string{"0", "1"} {
		s, _ := openStream(p.b, "ids="+ids+"&channel="+channel, 1)
		p.a.Post("/v1/pushes", `{"channel":"`+channel+`","data":[1,`+"\n\n 2,\r\n3,\r4]}").Want(http.StatusOK)
		equal(p, "data", string(s.Expect("push").Data), "[1,\n\n 2,\n3,\n4]")
	}
}

func streamTakesChannelTokens(p pair) {
	user, room := p.name("ann"), p.name("room")
	grant := issue(p.a, object{"user": user, "channel": room})
	s, _ := openStream(p.b, "token="+p.a.Token(user)+"&token["+room+"]="+grant+"&token[z]="+grant, 3)
	equal(p, "refused", s.Expect("error").Channel, "z")
	p.a.Publish(room, 1)
	s.Expect("push")
}

func streamFollowsTheOriginRule(p pair) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodOptions} {
		for origin, allowed := range map[string]string{"https://app.example.com": "https://app.example.com", "https://other.example.com": ""} {
			request, _ := http.NewRequestWithContext(p.Context(), method, p.b.URL+"/sse", strings.NewReader(""))
			request.Header.Set("Origin", origin)
			response, err := http.DefaultClient.Do(request)
			equal(p, "error", err, nil)
			_ = response.Body.Close()
			equal(p, method+" refused", response.StatusCode == http.StatusForbidden, allowed == "")
			equal(p, method+" readable by", response.Header.Get("Access-Control-Allow-Origin"), allowed)
		}
	}
}

// The client hangs up after every event, and comes back to the other node as an EventSource would.
func streamResumesFromEveryEvent(p pair) {
	user := p.name("ann")
	query := url.Values{"token": {p.a.Token(user, "*")}}
	want, got := map[string]string{"@me": "12"}, map[string]string{}
	var later []object
	for i := range 16 {
		channel := p.name(fmt.Sprint(`"é].`, i))
		first := p.a.Publish(channel, 0)
		switch want[channel] = "12"; i {
		case 0:
			query.Set("last["+channel+"]", "1")
			want[channel] = "012"
		case 1:
			query.Set("since["+channel+"]", first)
		default:
			query.Add("channel", channel)
		}
		later = append(later, object{"channel": channel, "data": 1}, object{"channel": channel, "data": 2})
	}
	s := p.b.Stream(query.Encode())
	for subscribed := 0; subscribed < 18; {
		if frame := s.Next(); frame.Type == "subscribed" {
			subscribed++
		} else {
			got[frame.Channel] += string(frame.Data)
		}
	}
	delete(got, "")
	s.Close()
	p.a.Post("/v1/pushes", append(later, object{"user": user, "data": 1}, object{"user": user, "data": 2})).Want(http.StatusOK)
	for i := 0; len(jsonOf(got)) < len(jsonOf(want)); i++ {
		s = []*harness.Node{p.a, p.b}[i%2].Stream(query.Encode(), "Last-Event-ID", s.LastID)
		frame := s.Until("push")
		got[frame.Channel] += string(frame.Data)
		s.Close()
	}
	equal(p, "pushes", got, want)
}

func streamIsResetByAForeignID(p pair) {
	channel := "public:" + p.name("a")
	p.a.Publish(channel, 0)
	other, _ := openStream(p.b, "channel=public:"+p.name("b"), 1)
	for _, id := range []string{"nonsense", "2...x", `1..."`, other.LastID} {
		s, _ := openStream(p.b, "channel="+channel, 1, "Last-Event-ID", id)
		equal(p, id, s.Expect("reset").Channel, channel)
		p.a.Publish(channel, id)
		resumed, _ := openStream(p.b, "channel="+channel, 1, "Last-Event-ID", s.LastID)
		equal(p, "after the reset", string(resumed.Expect("push").Data), jsonOf(id))
	}
}

func streamWithIDsHasSixteenChannels(p pair) {
	var query string
	for i := range 17 {
		query += fmt.Sprint("&channel=public:", p.name("c"), i)
	}
	refused(p, p.b.Get("/sse?"+query), http.StatusBadRequest, "invalid", "ids=0")
	refused(p, p.b.Get("/sse?ids=no"), http.StatusBadRequest, "invalid", "0 or 1")
	openStream(p.b, "ids=0"+query, 17)
}

func streamIsToldToStayAway(p pair) {
	user := p.name("ann")
	disconnected, _ := openStream(p.b, "token="+p.a.Token(user), 2)
	p.a.Post("/v1/users/"+user+"/disconnect", nil)
	brief := p.a.Sign(object{"sub": p.name("bob"), "exp": time.Now().Unix() + 2})
	for code, s := range map[int]*harness.Stream{4001: p.b.Stream("token=forged"), 4002: p.b.Stream("token=" + brief), 4003: disconnected} {
		equal(p, "code", s.Closed(), code)
		equal(p, "the reconnect", p.a.Stream(s.Request.URL.RawQuery, "Last-Event-ID", s.LastID).StatusCode, http.StatusNoContent)
	}
}

func streamIsPresentUntilItHangsUp(p pair) {
	room := "presence:" + p.name("room")
	watcher := signIn(p.a, p.name("bob"), room)
	subscribe(watcher, room)
	s, _ := openStream(p.b, "channel="+room+"&token="+p.a.Token(p.name("ann"), room), 3)
	watcher.Expect("join")
	s.Close()
	watcher.Expect("leave")
}

func streamHasSignsOfLife(p pair) {
	s, hello := openStream(p.b, "", 0)
	contains(p, hello.Raw, `"ping":2`)
	for range 3 { // past the two intervals that a silent WebSocket has
		line, _ := s.Line()
		equal(p, "a comment, with no blank line before it", line, ":")
	}
}

func TestStreamResumesAfterARestartOfItsNode(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	a, b := c.Start(), c.Start()
	s, _ := openStream(a, "channel=public:a", 1)
	a.Stop()
	equal(t, "code", s.Closed(), 1012)
	b.Publish("public:a", "missed")
	// A client that follows the standard has only the ids of its latest stream.
	id := s.LastID
	s = b.Stream("channel=public:a", "Last-Event-ID", id)
	s.Expect("hello")
	equal(t, "the id of hello", s.LastID, id)
	s, _ = openStream(b, "channel=public:a", 1, "Last-Event-ID", s.LastID)
	equal(t, "data", string(s.Expect("push").Data), `"missed"`)
}

func TestFullNodeRefusesStreams(t *testing.T) {
	t.Parallel()
	n := harness.Single(t, "--max-connections=1")
	openStream(n, "", 0)
	second := n.Stream("")
	body, _ := io.ReadAll(second.Body)
	equal(t, "status", second.StatusCode, http.StatusServiceUnavailable)
	contains(t, string(body), "--max-connections")
}
