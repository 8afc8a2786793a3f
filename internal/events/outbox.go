// Package events tells the backend what happened, at least once. An event is stored in an outbox
// with the change that causes it, and leaves by lanes that do not wait for each other: an exchange
// and each webhook. The package knows nothing of what events mean.
package events

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/mq"
)

const (
	// life is how long an event is tried.
	life = model.Day
	// claimTime is how long a node that has taken an event is left alone with it.
	claimTime    = 15 * time.Second
	pollInterval = time.Second
	// maxTaken is how many bytes of events are taken from the store at once. The event that reaches it is the last.
	maxTaken = 4 << 20
	// gatherTime lets events collect between rounds, so that they share round trips.
	gatherTime = 20 * time.Millisecond
)

// Config says where events go.
type Config struct {
	Records store.Records
	Broker  *mq.Broker
	// Exchange says that there is a RabbitMQ to publish every event to.
	Exchange bool
	Webhooks Webhooks
	Metrics  *run.Metrics
	Monitor  *run.Monitor
	Log      *slog.Logger
}

// An Outbox holds events until they have left. Each lane's index by due time is its only clock.
type Outbox struct {
	Config
	table      *store.Table[record]
	background *run.Group
	claims     claims
	topic      *mq.Topic
	readAtOnce int // how many of the exchange's events to read next; owned by publishDue
	signals    map[lane]run.Signal
	callers    map[*Webhook]*caller

	dropLog, refusalLog rate.Sometimes
}

// New starts sending what is in the outbox. Close the broker first, and then call Close.
func New(config Config) *Outbox {
	o := &Outbox{
		Config:     config,
		background: run.NewGroup(),
		table:      store.NewTable(config.Records, schema),
		signals:    map[lane]run.Signal{},
		callers:    map[*Webhook]*caller{},
		dropLog:    rate.Sometimes{Interval: time.Minute},
		refusalLog: rate.Sometimes{Interval: time.Minute},
	}
	if config.Exchange {
		o.topic = config.Broker.Topic("events")
		o.claims.wake = run.NewSignal()
		o.run(exchangeLane, o.publishDue)
		o.background.Every(config.Monitor.Loop("claimed events"), time.Hour, o.claims.wake, o.sendClaimed)
	}
	for _, w := range config.Webhooks {
		o.callers[w] = o.startCaller(w)
	}
	o.background.Every(config.Monitor.Loop("event expiry"), time.Hour, nil, o.dropOrphans)
	return o
}

// Close stops sending.
func (o *Outbox) Close() {
	o.background.Stop()
	for _, w := range o.Webhooks {
		w.client.CloseIdleConnections()
	}
}

// Wanted reports whether events of any of these types go anywhere.
func (o *Outbox) Wanted(types ...Type) bool { return o.Exchange || o.Webhooks.Want(types...) }

// Add returns the operations that store an event, for [store.Tx.Also]. Call Flush once they are made.
func (o *Outbox) Add(t Type, now time.Time, data []byte) (ops []store.Op) {
	if !o.Wanted(t) {
		return nil
	}
	e := Event{ID: model.NewID(), Type: t, At: now, Data: data}
	if o.Exchange {
		r := e.record(exchangeLane, e.body())
		ops = o.table.Insert(r.key(), r)
	}
	return append(ops, o.addForWebhooks(e)...)
}

func (o *Outbox) addForWebhooks(e Event) (ops []store.Op) {
	for _, w := range o.Webhooks {
		if !w.Wants(e.Type) {
			continue
		}
		if body := w.Body(e); body != nil {
			r := e.record(w.lane, body)
			ops = append(ops, o.table.Insert(r.key(), r)...)
		}
	}
	return ops
}

// Flush has new events sent now, rather than within a second.
func (o *Outbox) Flush() {
	for _, signal := range o.signals {
		signal.Notify()
	}
}

// run keeps handing send the keys of a lane's events that are new, or that nobody has seen to in time.
func (o *Outbox) run(l lane, send func(ctx context.Context, keys []string) error) {
	o.signals[l] = run.NewSignal()
	o.background.Every(o.Monitor.Loop(string(l)+" events"), pollInterval, o.signals[l], func(ctx context.Context) error {
		defer run.Sleep(ctx, gatherTime)
		return o.table.WalkDue(ctx, l.index(), 0, func(keys []string) error { return send(ctx, keys) })
	})
}

// claim takes the events that no other node has taken, and drops those that have had their day.
// Once it has taken maxTaken bytes it takes no more, and returns the keys that it has left.
func (o *Outbox) claim(ctx context.Context, keys []string) (claimed []record, left []string, err error) {
	type result struct {
		taken     *record
		expiredIn lane
		left      bool
	}
	results, size := make([]result, len(keys)), 0
	err = o.table.Update(ctx, keys, func(i int, tx *store.Tx[record]) {
		if lost := results[i].taken; lost != nil { // another node changed it first
			size -= len(lost.Body)
		}
		results[i] = result{}
		switch r := tx.Value; {
		case r == nil, tx.Now.Before(r.CheckAt):
		case r.Body == "":
			tx.Delete()
		case tx.Now.Sub(r.CreatedAt) > life:
			results[i].expiredIn = r.Lane
			tx.Delete()
		case size >= maxTaken:
			results[i].left = true
		default:
			results[i].taken, size = r, size+len(r.Body)
			later := *r
			later.CheckAt = tx.Now.Add(claimTime)
			tx.Put(later)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	for i, r := range results {
		switch {
		case r.taken != nil:
			claimed = append(claimed, *r.taken)
		case r.left:
			left = append(left, keys[i])
		case r.expiredIn != "":
			o.count(r.expiredIn, "dropped", 1)
			o.dropLog.Do(func() { o.Log.Error("dropping events that could not be sent for a day", "lane", r.expiredIn) })
		}
	}
	return claimed, left, nil
}

// dropOrphans ends the events that were meant for a webhook which is not configured any more.
func (o *Outbox) dropOrphans(ctx context.Context) error {
	drop := func(keys []string) error {
		_, _, err := o.claim(ctx, keys)
		return err
	}
	return cmp.Or(o.table.WalkDue(ctx, webhookLane.index(), life, drop), o.table.WalkDue(ctx, otherLanesIndex, life, drop))
}

// finish ends events that have left.
func (o *Outbox) finish(ctx context.Context, keys ...string) error {
	return o.table.Update(ctx, keys, func(_ int, tx *store.Tx[record]) {
		if tx.Value == nil || !tx.Value.KeepUntil.After(tx.Now) {
			tx.Delete()
			return
		}
		r := *tx.Value
		r.Body, r.CheckAt = "", r.KeepUntil
		tx.Put(r)
	})
}

func (o *Outbox) count(l lane, result string, n int) {
	o.Metrics.Events.WithLabelValues(string(l), result).Add(float64(n))
}
