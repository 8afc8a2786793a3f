//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/test/harness"
)

func TestChannels(t *testing.T) {
	onPair(t, nil, aChatStartsWithTheNewestAndScrollsUp, aBackendReadsHistoryBackwards, anExcludedConnectionGoesOnWithoutAReset,
		clientsSendToEachOther, aPushToAListReachesEachTargetOnce)
}

// backwards is a history frame, or the answer of the route.
type backwards struct {
	Pushes []struct {
		Cursor string
		Data   int
		At     time.Time
	}
	More bool
}

func (b backwards) String() string {
	var numbers []int
	for _, one := range b.Pushes {
		if time.Since(one.At).Abs() < time.Hour {
			numbers = append(numbers, one.Data)
		}
	}
	return fmt.Sprint(numbers, b.More)
}

func publishNumbers(n *harness.Node, channel string, count int) {
	for i := range count {
		n.Publish(channel, i)
	}
}

func aChatStartsWithTheNewestAndScrollsUp(p pair) {
	channel := "public:" + p.name("chat")
	publishNumbers(p.a, channel, 5)
	s := p.b.Dial(url.Values{"last[" + channel + "]": {"2"}}.Encode())
	s.Until("subscribed")
	oldest := s.Expect("push")
	equal(p, "the newest two", string(oldest.Data)+string(s.Expect("push").Data), "34")

	before := oldest.Cursor
	for _, want := range []string{"[1 2] true", "[0] false"} {
		s.Send(object{"type": "history", "channel": channel, "before": before, "limit": 2, "ref": 7})
		frame, page := s.Expect("history"), backwards{}
		frame.Decode(p, &page)
		equal(p, frame.Raw, page.String()+string(frame.Ref), want+"7")
		before = page.Pushes[0].Cursor
	}
	s.Send(object{"type": "history", "channel": "public:other"})
	denied(p, s, "forbidden", "subscribe first")
	s.Send(object{"type": "history", "channel": channel, "before": "nonsense"})
	denied(p, s, "invalid", "before is not the cursor")
	s.Send(object{"type": "subscribe", "channel": "public:other", "last": 1001})
	denied(p, s, "invalid", "1000")

	resuming := listen(p.b, "public:other")
	resuming.Send(object{"type": "subscribe", "channel": channel, "last": 5, "since": oldest.Cursor})
	resuming.Expect("subscribed")
	equal(p, "since wins", string(resuming.Expect("push").Data), "4")
}

func aBackendReadsHistoryBackwards(p pair) {
	channel := p.name("log")
	publishNumbers(p.a, channel, 3)
	path, page := "/v1/channels/"+channel+"/history?", backwards{}
	p.b.Get(path + "last=2").Want(http.StatusOK).Decode(&page)
	equal(p, "the newest", page.String(), "[1 2] true")
	p.b.Get(path + "last=2&before=" + page.Pushes[0].Cursor).Want(http.StatusOK).Decode(&page)
	equal(p, "the rest", page.String(), "[0] false")
	refused(p, p.b.Get(path+"last=2&limit=2"), http.StatusBadRequest, "invalid", "keep one pair")
}

func anExcludedConnectionGoesOnWithoutAReset(p pair) {
	channel := "public:" + p.name("chat")
	sender, other := p.b.Dial("channel="+channel), listen(p.b, channel)
	id := sender.Expect("hello").Connection
	start := sender.Expect("subscribed").Cursor
	p.a.Post("/v1/pushes", []object{{"channel": channel, "data": "own", "exclude": id}, {"channel": channel, "data": "next"}}).Want(http.StatusOK)

	own := other.Expect("push")
	equal(p, "the sender's first", sender.Next().Raw, fmt.Sprintf(`{"type":"cursor","channel":%q,"cursor":%q}`, channel, own.Cursor))
	equal(p, "the sender's second", string(sender.Expect("push").Data), `"next"`)
	equal(p, own.Raw, string(own.Data) == `"own"` && !strings.Contains(own.Raw, id), true)

	sender.Send(object{"type": "unsubscribe", "channel": channel})
	sender.Send(object{"type": "subscribe", "channel": channel, "since": start})
	sender.Until("subscribed")
	equal(p, "the first of a replay", sender.Expect("cursor").Cursor, own.Cursor)
	equal(p, "the second of a replay", string(sender.Expect("push").Data), `"next"`)
}

func clientsSendToEachOther(p pair) {
	channel, ann := p.name("room"), p.name("ann")
	sender := connect(p.a, issue(p.a, object{"user": ann, "channels": []string{channel}, "send": []string{channel}}))
	reader := connect(p.b, p.b.Sign(object{"sub": "bob", "exp": time.Now().Add(time.Hour).Unix(), "channels": []string{channel}, "send": object{"a": 1}}))
	subscribe(sender, channel)
	subscribe(reader, channel)

	typing := object{"type": "send", "channel": channel, "event": "client-typing", "data": 1, "id": "forged", "from": "root"}
	sender.Send(typing)
	sender.Expect("ok")
	got := reader.Expect("push")
	equal(p, got.Raw, []any{got.From, got.Event, got.Cursor, got.ID == "forged"}, []any{ann, "client-typing", "", false})

	reader.Send(typing)
	denied(p, reader, "forbidden", "send claim")
	reader.Send(object{"type": "subscribe", "channel": channel, "token": issue(p.a, object{"user": "bob", "channel": channel, "send": true})})
	reader.Expect("subscribed")
	reader.Send(typing)
	equal(p, "the first that the sender gets", sender.Expect("push").From, "bob")
}

func aPushToAListReachesEachTargetOnce(p pair) {
	users := make([]string, 2500) // three batches
	for i := range users {
		users[i] = p.name(fmt.Sprint(i))
	}
	first, last, unlisted := signIn(p.b, users[0]), signIn(p.b, users[len(users)-1]), signIn(p.b, p.name("unlisted"))
	for range 2 {
		answer := p.a.Post("/v1/pushes", object{"users": users, "id": "sale", "data": 1}).Want(http.StatusOK).Object()
		equal(p, "the answer", answer, object{"id": "sale", "count": 2500.0})
	}
	p.a.Post("/v1/pushes", object{"users": []string{p.name("unlisted"), users[0], users[len(users)-1]}, "id": "end", "data": 2}).Want(http.StatusOK)
	for _, s := range []*harness.Socket{first, last} {
		equal(p, "pushes", s.Expect("push").ID+" "+s.Expect("push").ID, "sale end")
	}
	equal(p, "the first of the unlisted", unlisted.Expect("push").ID, "end")

	var page backwards
	p.b.Get("/v1/users/" + users[1200] + "/history?last=5").Want(http.StatusOK).Decode(&page)
	equal(p, "the history of one who was away", page.String(), "[1] false")

	huge := object{"users": users, "data": strings.Repeat("x", 200<<10)}
	refused(p, p.a.Post("/v1/pushes", huge), http.StatusRequestEntityTooLarge, "too_large", "256 MiB")
}
