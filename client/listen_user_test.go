package client_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/testenv"
)

func TestListenStartsAfreshForAnotherUser(t *testing.T) {
	t.Parallel()
	ctx, ada, bob, room := patient(t), rand.Text(), rand.Text(), rand.Text()
	must(connect().PublishBatch(ctx, []client.Push{{User: ada, Data: "ada"}, {User: bob, Data: "bob"}}))
	thump, cut := cuttable()
	user := ada
	var got []string
	err := thump.Listen(ctx, client.Listener{
		Channels: []string{"@me", room},
		Last:     1,
		Token:    func(ctx context.Context) (string, error) { return tokens(user, 0)(ctx) },
		OnFrame: func(frame client.Frame) error {
			if frame.Type == "push" || frame.Type == "reset" {
				got = append(got, frame.Type+" "+string(frame.Data))
			}
			if frame.Channel == room && frame.Type == "subscribed" {
				got = append(got, "room of "+user)
			}
			switch {
			case frame.Type == "unsubscribed":
				user = bob
				cut()
			case len(got) == 2 && user == ada:
				return connect().Unsubscribe(ctx, ada, room)
			case len(got) == 4:
				return errEnough
			}
			return nil
		},
	})
	refused(t, err, errEnough, "")
	equal(t, set(got), set([]string{`push "ada"`, "room of " + ada, `push "bob"`, "room of " + bob}))
}

func set(items []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}

func TestListenGoesOnWithPublicChannelsAfterSigningOut(t *testing.T) {
	t.Parallel()
	ctx, channel := patient(t), "public:"+rand.Text()
	thump, cut := cuttable()
	token := must(tokens(rand.Text(), 0)(ctx))
	err := thump.Listen(ctx, client.Listener{
		Channels: []string{channel},
		Token:    func(context.Context) (string, error) { return token, nil },
		OnFrame: func(frame client.Frame) error {
			if frame.Type == "push" {
				return errEnough
			}
			if frame.Type == "subscribed" && frame.Channel == channel && token != "" {
				token = ""
				cut()
				must(connect().Publish(ctx, client.Push{Channel: channel, Data: 1}))
			}
			return nil
		},
	})
	refused(t, err, errEnough, "")
}

func TestListenTellsARepeatFromAnotherTaskWithItsID(t *testing.T) {
	t.Parallel()
	const monday, tuesday = "2027-01-04T09:00:00.001Z", "2027-01-05T09:00:00.001Z"
	type frame = map[string]any
	attempts := []struct {
		createdAt, data string
		runs            bool
	}{
		{monday, "pay", true},
		{monday, "pay", false},
		{tuesday, "pay", true},
		{monday, "pay", false},
		{tuesday, "a revision that a rollback numbered alike", true},
	}
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := must(new(websocket.Upgrader).Upgrade(w, r, nil))
		defer conn.Close()
		for i, attempt := range attempts {
			var answer frame
			task := frame{"type": "task", "id": "daily", "revision": 1, "attempt": i, "created_at": attempt.createdAt, "data": attempt.data}
			testenv.Require(t, errors.Join(conn.WriteJSON(task), conn.ReadJSON(&answer)))
			equal(t, answer, frame{"type": "ack", "id": "daily", "revision": 1.0, "created_at": attempt.createdAt})
		}
		_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(4003, ""))
	}))
	defer node.Close()
	ran := map[int]bool{}
	err := must(client.New(client.Config{URL: node.URL})).Listen(patient(t), client.Listener{
		OnTask: func(task client.Frame) error { ran[task.Attempt] = true; return nil },
	})
	refused(t, err, client.ErrForbidden, "4003")
	for i, attempt := range attempts {
		if ran[i] != attempt.runs {
			t.Errorf("frame %d, %+v: ran is %v", i, attempt, ran[i])
		}
	}
}
