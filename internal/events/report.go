package events

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/store"
)

// Clients cause reports, so their number has a bound. A webhook takes no report while it has
// maxBacklog events waiting, or while as many of the report's size would pass maxBacklogBytes.
const (
	maxBacklog      = 100_000
	maxBacklogBytes = 64 << 20
)

var errBacklog = errors.New("too many events wait for it")

// A Report is an event for one webhook that has no cause in the store.
type Report struct {
	Body []byte
	// Of the reports with one key, unless that is empty, one is sent in each window.
	Key    string
	Window time.Duration
}

// A backlog is about how many events wait for a webhook.
type backlog struct {
	counting rate.Sometimes
	events   atomic.Int64
}

// Report stores a report. One that cannot be stored is counted as dropped, and logged.
func (o *Outbox) Report(to *Webhook, report Report) {
	ctx, cancel := context.WithTimeout(context.Background(), batch.Timeout)
	defer cancel()
	if err := o.callers[to].store(ctx, report); err != nil {
		o.count(to.destination, "dropped", 1)
		o.refusalLog.Do(func() { o.Log.Error("dropping a webhook's events", "lane", to.destination, "error", err) })
	}
}

func (c *caller) store(ctx context.Context, report Report) error {
	o := c.outbox
	c.backlog.counting.Do(func() {
		if count, err := o.table.Count(ctx, c.webhook.destination.index()); err == nil {
			c.backlog.events.Store(int64(count))
		}
	})
	if waiting := c.backlog.events.Load(); waiting >= maxBacklog || waiting*int64(len(report.Body)) >= maxBacklogBytes {
		return errBacklog
	}
	if err := o.Records.Reserve(ctx, len(report.Body)); err != nil {
		return err
	}
	defer c.runner.Wake()
	r := record{Destination: c.webhook.destination, ID: cmp.Or(report.Key, model.NewID()), Body: string(report.Body)}
	return o.table.Edit(ctx, r.key(), func(tx *store.Tx[record]) {
		if tx.Value == nil {
			r.CreatedAt, r.DueAt, r.KeepUntil = tx.Now, tx.Now, tx.Now.Add(report.Window)
			tx.Put(r)
			c.backlog.events.Add(1)
		}
	})
}
