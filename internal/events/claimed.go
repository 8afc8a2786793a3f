package events

import (
	"context"
	"sync"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/store"
)

const (
	// firstClaim is how long the node that stores an event is left alone with it.
	firstClaim = batch.Timeout + time.Second
	// maxClaimedBytes bounds the events that wait in memory. Any more are read from the store, as is a large one.
	maxClaimedBytes = 8 << 20
	maxClaimedBody  = 8 << 10
)

// A Claim is an event for the exchange that its node sends from memory, and so never reads back.
type Claim struct {
	record
	stored store.Inserted
}

// claims are those that are stored, and wait to be sent.
type claims struct {
	mu      sync.Mutex
	waiting []*Claim
	bytes   int
	wake    run.Signal
}

func (c *claims) hasRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes < maxClaimedBytes
}

func (c *claims) take() (taken []*Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken, c.waiting, c.bytes = c.waiting, nil, 0
	return taken
}

// AddClaimed is Add for events that come by the thousand. Once the operations are made, give the
// claim to Send. If that is not done, any node sends the event a few seconds later.
func (o *Outbox) AddClaimed(t Type, now time.Time, data []byte) ([]store.Op, *Claim) {
	if !o.Exchange || len(data) > maxClaimedBody || !o.claims.hasRoom() {
		return o.Add(t, now, data), nil
	}
	e := Event{ID: model.NewID(), Type: t, At: now, Data: data}
	claim := &Claim{record: e.record(exchangeLane, e.body())}
	claim.CheckAt = now.Add(firstClaim)
	ops := o.table.Insert(claim.key(), claim.record)
	claim.stored = store.InsertedBy(ops)
	return append(ops, o.addForWebhooks(e)...), claim
}

// Send is Flush for an event from AddClaimed, whose claim may be nil.
func (o *Outbox) Send(claim *Claim) {
	if claim == nil {
		o.Flush()
		return
	}
	o.claims.mu.Lock()
	o.claims.waiting, o.claims.bytes = append(o.claims.waiting, claim), o.claims.bytes+len(claim.Body)
	o.claims.mu.Unlock()
	o.claims.wake.Notify()
	for _, w := range o.Webhooks {
		if w.Wants(claim.Type) {
			o.signals[w.lane].Notify()
		}
	}
}

func (o *Outbox) sendClaimed(ctx context.Context) error {
	claimed := o.claims.take()
	if len(claimed) == 0 {
		return nil
	}
	defer run.Sleep(ctx, gatherTime)
	records, stored := make([]record, len(claimed)), make([]store.Inserted, len(claimed))
	for i, claim := range claimed {
		records[i], stored[i] = claim.record, claim.stored
	}
	if err := o.publish(ctx, records); err != nil {
		return err
	}
	return o.table.RemoveUnchanged(ctx, stored)
}
