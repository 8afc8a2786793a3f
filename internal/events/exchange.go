package events

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
	"github.com/thump/thump/mq"
)

const (
	// perPublish is the most events that are read from the store for one publish.
	perPublish = 200
	// maxClaimedBytes bounds the events that wait in memory. Any more are read back from the store,
	// as is one over maxClaimedBody.
	maxClaimedBytes = 8 << 20
	maxClaimedBody  = 8 << 10
	// gatherTime lets those events collect, so that they share round trips.
	gatherTime = 20 * time.Millisecond
)

// An exchange publishes events to RabbitMQ, many at a time.
type exchange struct {
	outbox *Outbox
	topic  *mq.Topic
	runner *due.Runner[record]
	added  run.Signal

	mu           sync.Mutex
	claimed      []Claim // stored by this node, and waiting to be sent from memory
	claimedBytes int
}

// A Claim is an event for the exchange that its node sends from memory, and so never reads back.
type Claim = due.Claim[record]

func (o *Outbox) startExchange() *exchange {
	x := &exchange{outbox: o, topic: o.Broker.Topic("events"), added: run.NewSignal()}
	x.runner = o.newRunner(toExchange, due.Config[record]{Step: x.publish, Workers: 1, PerStep: perPublish})
	o.background.Go(x.runner.Run)
	o.background.Every(o.Monitor.Loop("claimed events"), time.Hour, x.added, x.publishClaimed)
	return x
}

// AddClaimed is Add for events that come by the thousand. Once the operations are made, give the
// claim to Send. If that is not done, any node sends the event a few seconds later.
func (o *Outbox) AddClaimed(t Type, now time.Time, data []byte) ([]store.Op, *Claim) {
	if !o.Exchange || len(data) > maxClaimedBody || !o.exchange.hasRoom() {
		return o.Add(t, now, data), nil
	}
	e := Event{ID: model.NewID(), Type: t, At: now, Data: data}
	r := e.record(toExchange, e.body())
	ops, claim := o.exchange.runner.InsertClaimed(r.key(), r, now)
	return append(ops, o.addForWebhooks(e)...), &claim
}

// Send is Flush for an event from AddClaimed, whose claim may be nil.
func (o *Outbox) Send(claim *Claim) {
	if claim == nil {
		o.Flush()
		return
	}
	o.exchange.add(*claim)
	for w, c := range o.callers {
		if w.Wants(claim.Value.Type) {
			c.runner.Wake()
		}
	}
}

func (x *exchange) hasRoom() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.claimedBytes < maxClaimedBytes
}

func (x *exchange) add(claim Claim) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.claimed, x.claimedBytes = append(x.claimed, claim), x.claimedBytes+len(claim.Value.Body)
	x.added.Notify()
}

func (x *exchange) publishClaimed(ctx context.Context) error {
	x.mu.Lock()
	claimed := x.claimed
	x.claimed, x.claimedBytes = nil, 0
	x.mu.Unlock()
	if len(claimed) == 0 {
		return nil
	}
	defer run.Sleep(ctx, gatherTime)
	return x.runner.Do(ctx, claimed)
}

// publish is the runner's step, and either ends every event or fails. An event that a full queue
// refuses is not sent again: every other queue has it, and would get it twice.
func (x *exchange) publish(ctx context.Context, claims []Claim) ([]due.Outcome[record], error) {
	o, messages := x.outbox, make([]mq.Event, 0, len(claims))
	for _, c := range claims {
		if r := c.Value; r.expired(c.Now) {
			o.countDropped(toExchange)
		} else {
			messages = append(messages, mq.Event{Key: string(r.Type), ID: r.ID, Body: []byte(r.Body)})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, batch.Timeout)
	defer cancel()
	err := x.topic.Publish(ctx, messages...)
	sent := len(messages)
	if refused, ok := errors.AsType[*mq.RefusedError](err); ok {
		o.count(toExchange, "refused", len(refused.Indexes))
		sent -= len(refused.Indexes)
	} else if err != nil && len(messages) > 0 {
		o.count(toExchange, "failed", len(messages))
		x.runner.Pause(due.PollInterval) // or an outage would have the whole backlog claimed again and again
		return nil, err
	}
	o.count(toExchange, "sent", sent)
	return make([]due.Outcome[record], len(claims)), nil
}
