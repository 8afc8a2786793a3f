package events

import (
	"context"
	"sync"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

// longestWait is between two calls for an event, whatever the endpoint asks for.
const longestWait = time.Hour

// backoff is the wait before the next call. It grows by half with each, from a second to an hour.
func backoff(age time.Duration) time.Duration { return min(max(age/2, time.Second), longestWait) }

// A caller takes one webhook's events as they fall due. It has workers of its own, so a slow
// endpoint holds up no other.
type caller struct {
	*Webhook
	outbox   *Outbox
	workers  chan struct{} // a token for each call under way
	loop     *run.Loop
	endpoint run.Outage
	backlog  backlog

	mu          sync.Mutex
	pausedUntil time.Time // as the endpoint asked with Retry-After
}

func (o *Outbox) startCaller(w *Webhook) *caller {
	name := "the webhook"
	if w.lane != webhookLane {
		name += " of " + string(w.lane)
	}
	c := &caller{
		Webhook: w, outbox: o, workers: make(chan struct{}, webhookWorkers), loop: o.Monitor.Loop(string(w.lane) + " calls"),
		endpoint: run.Outage{Log: o.Log, Down: name + " is down", Back: name + " is back", Settle: run.Timers.OutageSettle},
	}
	c.backlog.counting.Interval = time.Second
	o.run(w.lane, c.callAll)
	return c
}

// callAll claims an event only once a worker is free for it, so that other nodes can take the rest.
func (c *caller) callAll(ctx context.Context, keys []string) error {
	for _, key := range keys {
		select {
		case c.workers <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		for c.pauseLeft() > 0 && run.Sleep(ctx, c.pauseLeft()) {
			continue // a call that was under way may have made the pause longer
		}
		c.outbox.background.Go(func(ctx context.Context) {
			defer func() { <-c.workers }()
			if err := c.call(ctx, key); ctx.Err() == nil {
				c.loop.Note(err)
			}
		})
	}
	return nil
}

func (c *caller) pauseLeft() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Until(c.pausedUntil)
}

func (c *caller) pauseFor(pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := time.Now().Add(pause); until.After(c.pausedUntil) {
		c.pausedUntil = until
	}
}

// call's error is the store's. The endpoint's failures are logged as its outage.
func (c *caller) call(ctx context.Context, key string) error {
	claimed, _, err := c.outbox.claim(ctx, []string{key})
	if err != nil || len(claimed) == 0 {
		return err
	}
	pause, failure := c.post(ctx, &claimed[0])
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.endpoint.Note(failure)
	if failure == nil {
		c.outbox.count(c.lane, "sent", 1)
		return c.outbox.finish(ctx, key)
	}
	c.pauseFor(pause)
	c.outbox.count(c.lane, "failed", 1)
	return c.outbox.table.Edit(ctx, key, func(tx *store.Tx[record]) {
		if tx.Value != nil {
			r := *tx.Value
			r.CheckAt = tx.Now.Add(max(backoff(tx.Now.Sub(r.CreatedAt)), pause))
			tx.Put(r)
		}
	})
}
