// Package events tells the backend what happened, at least once. An event is stored in an outbox
// with the change that causes it, once for each destination: the exchange, and each webhook.
// Destinations do not wait for each other. The package knows nothing of what events mean.
package events

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
	"github.com/thump/thump/mq"
)

// life is how long an event is tried.
const life = model.Day

// Config says where events go.
type Config struct {
	Records store.Records
	Broker  *mq.Broker
	// Exchange says that there is a RabbitMQ to publish every event to.
	Exchange bool
	Webhooks Webhooks
	Janitor  *due.Janitor
	Metrics  *run.Metrics
	Monitor  *run.Monitor
	Log      *slog.Logger
}

// An Outbox holds events until they have left.
type Outbox struct {
	Config
	table      *store.Table[record]
	background *run.Group
	exchange   *exchange // nil without one
	callers    map[*Webhook]*caller

	dropLog, refusalLog rate.Sometimes
}

// New starts sending what is in the outbox. Close the janitor and the broker first, and then call Close.
func New(config Config) *Outbox {
	o := &Outbox{
		Config:     config,
		background: run.NewGroup(),
		table:      store.NewTable(config.Records, schema),
		callers:    map[*Webhook]*caller{},
		dropLog:    rate.Sometimes{Interval: time.Minute},
		refusalLog: rate.Sometimes{Interval: time.Minute},
	}
	if config.Exchange {
		o.exchange = o.startExchange()
	}
	for _, w := range config.Webhooks {
		o.callers[w] = o.startCaller(w)
	}
	// These end the events of a webhook that is not configured any more, and so has no runner.
	for _, index := range []string{toWebhook.index(), otherWebhooksIndex} {
		config.Janitor.Add(due.Chore{Name: "event expiry", Table: o.table, Index: index, Lag: life, Handle: o.dropExpired})
	}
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
		r := e.record(toExchange, e.body())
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
			r := e.record(w.destination, body)
			ops = append(ops, o.table.Insert(r.key(), r)...)
		}
	}
	return ops
}

// Flush has new events sent now, rather than within a second.
func (o *Outbox) Flush() {
	if o.Exchange {
		o.exchange.runner.Wake()
	}
	for _, c := range o.callers {
		c.runner.Wake()
	}
}

// newRunner completes the settings of one destination's runner.
func (o *Outbox) newRunner(to destination, config due.Config[record]) *due.Runner[record] {
	config.Table, config.Index, config.Loop = o.table, to.index(), o.Monitor.Loop(string(to)+" events")
	config.DueAt = func(r *record) *time.Time { return &r.DueAt }
	return due.NewRunner(config)
}

func (o *Outbox) dropExpired(ctx context.Context, keys []string) error {
	unsent := make([]destination, len(keys))
	err := o.table.Update(ctx, keys, func(i int, tx *store.Tx[record]) {
		unsent[i] = ""
		if r := tx.Value; r != nil && r.expired(tx.Now) {
			tx.Delete()
			if !r.sent() {
				unsent[i] = r.Destination
			}
		}
	})
	for _, to := range unsent {
		if err == nil && to != "" {
			o.countDropped(to)
		}
	}
	return err
}

func (o *Outbox) countDropped(to destination) {
	o.count(to, "dropped", 1)
	o.dropLog.Do(func() { o.Log.Error("dropping events that could not be sent for a day", "lane", to) })
}

func (o *Outbox) count(to destination, result string, n int) {
	o.Metrics.Events.WithLabelValues(string(to), result).Add(float64(n))
}
