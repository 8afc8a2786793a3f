//go:build unix

package acceptance

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/test/harness"
)

// postFrame posts as a client, whose token may be empty.
func postFrame(n *harness.Node, token string, frame any) harness.Response {
	client := n.Endpoint
	client.APIKey = token
	return client.Post("/sse", frame)
}

func replies(r harness.Response) (frames []harness.Frame) {
	r.Want(http.StatusOK).Decode(&frames)
	return frames
}

func postDenied(p pair, r harness.Response, code, says string) {
	p.Helper()
	frames := replies(r)
	equal(p, string(r.Body), kinds(frames)+" "+frames[0].Code, "error "+code)
	contains(p, frames[0].Message, says)
}

func typing(channel string) object {
	return object{"type": "send", "channel": channel, "event": "client-typing", "data": 1}
}

func postAnswersTasks(p pair) {
	user, id := p.name("ann"), p.name("task")
	token := p.a.Token(user)
	s, _ := openStream(p.b, "token="+token, 2)
	p.a.Post("/v1/tasks", object{"user": user, "id": id, "data": 1}).Want(http.StatusAccepted)
	s.Expect("task")
	check := object{"type": "check", "tasks": []object{{"id": id, "revision": 1}}}

	postFrame(p.a, p.a.Token(p.name("eve")), object{"type": "ack", "id": id}).Want(http.StatusOK)
	equal(p, "nack", kinds(replies(postFrame(p.a, token, object{"type": "nack", "id": id, "detail": "not now"}))), "ok")
	contains(p, string(p.a.Get("/v1/tasks/"+id).Body), "not now")
	equal(p, "while pending", kinds(replies(postFrame(p.a, token, check))), "ok")

	equal(p, "ack", string(postFrame(p.a, token, object{"type": "ack", "id": id, "ref": 7}).Body), `[{"type":"ok","ref":7}]`)
	equal(p, "state", s.Until("task_end").State, "done")
	equal(p, "once done", kinds(replies(postFrame(p.a, token, check))), "task_end ok")
	equal(p, "online by a post", p.a.Get("/v1/users/" + p.name("eve")).Object()["online"], any(false))
}

func postReadsHistory(p pair) {
	user, room, public := p.name("ann"), "presence:"+p.name("room"), "public:"+p.name("news")
	p.a.Publish(public, "news")
	p.a.Publish(room, "older")
	newer := object{"type": "history", "channel": room, "before": p.a.Publish(room, "newer")}
	contains(p, string(postFrame(p.b, "", object{"type": "history", "channel": public}).Body), `"data":"news"`)
	postDenied(p, postFrame(p.b, "", newer), "forbidden", "token")
	postDenied(p, postFrame(p.b, p.a.Token(user), newer), "forbidden", "channels claim")
	contains(p, string(postFrame(p.b, p.a.Token(user, room), newer).Body), `"data":"older"`)
	newer["token"] = issue(p.a, object{"user": user, "channel": room})
	contains(p, string(postFrame(p.b, p.a.Token(user), newer).Body), `"data":"older"`)
}

func postSends(p pair) {
	ann, room := p.name("ann"), p.name("room")
	token := issue(p.a, object{"user": ann, "channels": []string{room}, "send": []string{room}})
	own, ownHello := openStream(p.b, "channel="+room+"&token="+token, 3)
	other, otherHello := openStream(p.b, "channel="+room+"&token="+p.a.Token(p.name("bob"), room), 3)
	for i, connection := range []string{ownHello.Connection, otherHello.Connection} {
		frame := typing(room)
		frame["data"], frame["connection"] = i, connection
		equal(p, "reply", kinds(replies(postFrame(p.a, token, frame))), "ok")
		got := other.Expect("push")
		equal(p, "another user, whom no sender can leave out", got.From+string(got.Data), ann+jsonOf(i))
	}
	equal(p, "the sender's first", string(own.Expect("push").Data), "1")

	postDenied(p, postFrame(p.a, p.a.Token(ann, room), typing(room)), "forbidden", "send claim")
	postDenied(p, postFrame(p.a, issue(p.a, object{"user": ann, "send": []string{room}}), typing(room)), "forbidden", "channels claim")
	postDenied(p, postFrame(p.a, token, typing("@all")), "forbidden", "only a backend")
}

func postNeedsMembership(p pair) {
	room := "presence:" + p.name("room")
	token := issue(p.a, object{"user": p.name("ann"), "channels": []string{room}, "send": []string{room}})
	postDenied(p, postFrame(p.a, token, typing(room)), "forbidden", "not a member")
	s, _ := openStream(p.b, "channel="+room+"&token="+token, 3)
	equal(p, "reply", kinds(replies(postFrame(p.a, token, typing(room)))), "ok")
	s.Until("push")
}

func postObeysRemovals(p pair) {
	user, room := p.name("ann"), p.name("room")
	token := issue(p.a, object{"user": user, "channels": []string{room}, "send": []string{room}})
	p.a.Post("/v1/users/"+user+"/unsubscribe", object{"channel": room})
	postDenied(p, postFrame(p.b, token, typing(room)), "forbidden", "removed")
	postDenied(p, postFrame(p.b, token, object{"type": "history", "channel": room}), "forbidden", "removed")
	p.a.Post("/v1/users/"+user+"/disconnect", object{"revoke": true})
	refused(p, postFrame(p.b, token, object{"type": "ack", "id": "a"}), http.StatusUnauthorized, "unauthorized", "revoked")
}

func postRefusesBadRequests(p pair) {
	token, ack := p.a.Token(p.name("ann")), object{"type": "ack", "id": "a"}
	expired := p.a.Sign(object{"sub": "ann", "exp": time.Now().Unix() - 3600})
	refused(p, postFrame(p.b, "", ack), http.StatusUnauthorized, "unauthorized", "send a token")
	refused(p, postFrame(p.b, expired, ack), http.StatusUnauthorized, "unauthorized", "expired")
	refused(p, postFrame(p.b, token, strings.Repeat(" ", 4097)), http.StatusRequestEntityTooLarge, "too_large", "--max-client-message")
	refused(p, postFrame(p.b, token, "\xff"), http.StatusBadRequest, "invalid", "UTF-8")
	postDenied(p, postFrame(p.b, token, object{"type": "subscribe", "channel": "public:a"}), "invalid", "connect again")
	postDenied(p, postFrame(p.b, token, "[]"), "invalid", "object")
	postDenied(p, postFrame(p.b, token, object{"type": "history"}), "invalid", "channel")
}

func TestPostsHaveARateForEachUserAndNode(t *testing.T) {
	onPair(t, []string{"--client-rate=1", "--client-burst=3"}, postsOverTheRate)
}

func postsOverTheRate(p pair) {
	check := object{"type": "check", "tasks": []object{{"id": "a"}}}
	for range 3 {
		postFrame(p.a, p.a.Token("ann"), check).Want(http.StatusOK)
	}
	var last harness.Response
	harness.Eventually(p, "a refusal", func() bool {
		last = postFrame(p.a, p.a.Token("ann"), check)
		return last.Status != http.StatusOK
	})
	refused(p, last, http.StatusTooManyRequests, "limit", "--client-rate")
	postFrame(p.a, p.a.Token("bob"), check).Want(http.StatusOK)
	if p.a.URL != p.b.URL {
		postFrame(p.b, p.a.Token("ann"), check).Want(http.StatusOK)
	}
}
