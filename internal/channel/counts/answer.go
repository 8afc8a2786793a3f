package counts

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/thump/thump/internal/channel/stream"
	"github.com/thump/thump/internal/cluster/relay"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run/batch"
)

// maxAnswering is how many questions a node answers at once. It ignores more, which their askers report.
const maxAnswering = 64

// A question asks about the channels with these names. With no names it asks for the query.
type question struct {
	Names []string `json:"names,omitempty"`
	Query
}

// An answer is what one node says to a question. It has only channels with a subscriber, in the order asked for.
type answer struct {
	Lease    string    `json:"lease"`
	Channels []Channel `json:"channels"`
	More     bool      `json:"more,omitempty"` // the query has more beyond its limit
}

// ReceiveQuestion takes a question from the relay.
func (c *Counter) ReceiveQuestion(id string, body []byte) {
	if _, own := c.waiting.Load(id); own {
		return
	}
	select {
	case c.turns <- struct{}{}:
	default:
		return
	}
	body = bytes.Clone(body)
	c.background.Go(func(ctx context.Context) {
		defer func() { <-c.turns }()
		c.answering.Note(c.reply(ctx, id, body))
	})
}

func (c *Counter) reply(ctx context.Context, id string, body []byte) error {
	var q question
	if err := json.Unmarshal(body, &q); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, batch.Timeout)
	defer cancel()
	return c.send(ctx, relay.Answer, id, c.answer(q))
}

func (c *Counter) send(ctx context.Context, kind relay.Kind, id string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Bus.Send(ctx, relay.Message{Kind: kind, Target: model.Target(id), Body: body})
}

func (c *Counter) answer(q question) (a answer) {
	a.Lease, _ = c.Cluster.Lease()
	if len(q.Names) == 0 {
		a.Channels, a.More = c.listLocal(q.Query)
	}
	for _, name := range q.Names {
		if found := c.Local.Activity(name); found.Subscribers > 0 {
			a.Channels = append(a.Channels, channelOf(found))
		}
	}
	return a
}

func (c *Counter) listLocal(q Query) (channels []Channel, more bool) {
	first := ranking{order: q.Order, limit: q.Limit}
	for found := range c.Local.Activities(max(q.Prefix, q.After+"\x00")) {
		if !strings.HasPrefix(found.Channel, q.Prefix) || q.Order == ByName && first.more() {
			break
		}
		if q.Scope.Allows(found.Channel) && (found.Channel != string(model.All) || q.Prefix != "") {
			first.add(channelOf(found))
		}
	}
	return first.list(), first.more()
}

func channelOf(a stream.Activity) Channel {
	return Channel{a.Channel, a.Subscribers, a.PushesPerSecond}
}
