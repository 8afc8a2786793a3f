package amqp

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/mq"
)

// An outage fails the store's calls with the code of a 503 until it ends.
type outage struct {
	on   atomic.Bool
	hits atomic.Int64
}

func (o *outage) err() error {
	if !o.on.Load() {
		return nil
	}
	o.hits.Add(1)
	return model.InItem(0, model.Unavailable.Errorf("try again in a few seconds"))
}

type unavailableRecords struct {
	store.Records
	*outage
}

func (r unavailableRecords) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	if err := r.err(); err != nil {
		return nil, store.Clock{}, err
	}
	return r.Records.Load(ctx, keys)
}

type unavailableHistory struct {
	store.History
	*outage
}

func (h unavailableHistory) Append(ctx context.Context, pushes []model.Push) ([]store.Appended, error) {
	if err := h.err(); err != nil {
		return nil, err
	}
	return h.History.Append(ctx, pushes)
}

func TestAMessageWaitsOutAPassingUnavailable(t *testing.T) {
	const later = `"data":1,"delay":"1d"`
	for name, c := range map[string]struct {
		key, body string
		task      string
		want      model.State
	}{
		"a push":           {key: "push", body: `{"channel":"public:a","id":"p","data":1}`},
		"a push to a list": {key: "push", body: `{"channels":["public:a"],"id":"p","data":1}`},
		"a task":           {"task", `{"user":1,"id":"a",` + later + `}`, "a", model.Scheduled},
		"a batch":          {"task", `[{"user":1,"id":"a",` + later + `},{"user":1,"id":"b",` + later + `}]`, "b", model.Scheduled},
		"a campaign":       {"task", `{"users":[1,2],"id":"a",` + later + `}`, "a:2", model.Scheduled},
		"a held task":      {"held", `{"user":1,"id":"a",` + later + `}`, "a", model.Scheduled},
		"a cancel":         {"cancel", `{"id":"old"}`, "old", model.Cancelled},
		"a group's cancel": {"cancel", `{"group":"g"}`, "old", model.Cancelled},
	} {
		t.Run(name, func(t *testing.T) {
			var o outage
			withIntake(t, func(t *testing.T, n *servicestest.Node, in *Intake) {
				n.AddTasks(`{"user":1,"id":"old","group":"g",` + later + `}`)
				subscriber := n.Connect("")
				n.Must(subscriber.Join("public:a", ""))
				m := message(c.key, c.body)
				m.Headers = map[string]any{stampHeader: time.Now().UnixNano()}
				handle := map[string]handler{"push": in.publish, "task": in.schedule, "cancel": in.schedule, "held": in.scheduleHeld}[c.key]

				o.on.Store(true)
				time.AfterFunc(time.Second, func() { o.on.Store(false) })
				wantRefusals(t, handle(t.Context(), []mq.Message{m}), "")
				if o.on.Load() || o.hits.Load() == 0 {
					t.Fatal("the message did not wait for the outage to end")
				}
				if c.key == "push" {
					subscriber.Want("subscribed public:a", "push p")
				} else if got := n.Task(c.task); got.State != c.want {
					t.Errorf("got %+v, want it %s", got, c.want)
				}
			}, func(config *services.Config) {
				config.Records = unavailableRecords{config.Records, &o}
				config.Histories = store.Histories{unavailableHistory{config.Histories[0], &o}}
			})
		})
	}
}
