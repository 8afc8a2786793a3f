package events

import (
	"context"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store/due"
)

// longestWait is the most time between two calls for an event, whatever the endpoint asks for.
const longestWait = time.Hour

// backoff returns the wait before an event's next call: half its age, from a second to an hour.
func backoff(age time.Duration) time.Duration { return min(max(age/2, time.Second), longestWait) }

// A caller sends one webhook its events as they fall due. It has workers of its own, so a slow
// endpoint holds up no other.
type caller struct {
	webhook *Webhook
	outbox  *Outbox
	runner  *due.Runner[record]
	outage  run.Outage
	backlog backlog
}

func (o *Outbox) startCaller(w *Webhook) *caller {
	name := "the webhook"
	if w.destination != toWebhook {
		name += " of " + string(w.destination)
	}
	c := &caller{webhook: w, outbox: o, outage: run.Outage{Log: o.Log, Down: name + " is down", Back: name + " is back", Settle: run.Timers.OutageSettle}}
	c.backlog.counting.Interval = time.Second
	c.runner = o.newRunner(w.destination, due.Config[record]{
		Workers: webhookWorkers, PerStep: 1, StepTime: webhookTimeout,
		Step: func(ctx context.Context, claims []due.Claim[record]) ([]due.Outcome[record], error) {
			return []due.Outcome[record]{{Next: c.call(ctx, *claims[0].Value, claims[0].Now)}}, ctx.Err()
		},
	})
	o.background.Go(c.runner.Run)
	return c
}

// call makes one call, and returns what is left of the event. The endpoint's failure is no error of
// the runner's: it is logged as the endpoint's outage, and sets the time of the next call.
func (c *caller) call(ctx context.Context, r record, now time.Time) *record {
	if r.sent() {
		return nil
	}
	if r.expired(now) {
		c.outbox.countDropped(r.Destination)
		return nil
	}
	began := time.Now()
	pause, err := c.webhook.call(ctx, &r)
	if ctx.Err() != nil {
		return nil
	}
	c.outage.Note(err)
	now = now.Add(time.Since(began))
	if err != nil {
		c.outbox.count(r.Destination, "failed", 1)
		c.runner.Pause(pause)
		r.DueAt = now.Add(max(backoff(now.Sub(r.CreatedAt)), pause))
		return &r
	}
	c.outbox.count(r.Destination, "sent", 1)
	if !r.KeepUntil.After(now) {
		return nil
	}
	r.Body, r.DueAt = "", r.KeepUntil
	return &r
}
