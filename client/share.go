package client

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// maxShareWait is the longest that a push waits for the request before it.
	maxShareWait = 5 * time.Millisecond
	// maxSharedBytes is the size of the largest push that shares a request. With maxSharedPushes it
	// keeps the request under 1 MiB, where proxies often have their limit.
	maxSharedBytes  = 8 << 10
	maxSharedPushes = 100
)

// A pushQueue holds the pushes that came while a request was under way. They go together next.
type pushQueue struct {
	mu      sync.Mutex
	busy    bool // a request is under way, so new pushes wait
	waiting []queuedPush
}

type queuedPush struct {
	ctx     context.Context
	body    []byte
	receipt chan *Receipt // nil says that the push must go by itself
}

// publishShared sends a push that is safe to send twice. A shared request is tried once. If it
// fails, each call goes on alone, and so meets only its own fault.
func (c *Client) publishShared(ctx context.Context, alone request) (Receipt, error) {
	q := c.pushes
	q.mu.Lock()
	if !q.busy {
		q.busy = true
		q.mu.Unlock()
		defer c.holdQueue()()
		return call[Receipt](ctx, c, alone)
	}
	receipt := make(chan *Receipt, 1)
	q.waiting = append(q.waiting, queuedPush{ctx, alone.body, receipt})
	q.mu.Unlock()

	select {
	case <-ctx.Done():
		return Receipt{}, ctx.Err()
	case r := <-receipt:
		if r == nil {
			return call[Receipt](ctx, c, alone)
		}
		return *r, nil
	}
}

// holdQueue keeps new pushes waiting until release is called, or for maxShareWait at most.
func (c *Client) holdQueue() (release func()) {
	timer := time.AfterFunc(maxShareWait, c.sendWaiting)
	return func() {
		if timer.Stop() {
			c.sendWaiting()
		}
	}
}

func (c *Client) sendWaiting() {
	q := c.pushes
	q.mu.Lock()
	pushes := slices.DeleteFunc(q.waiting, func(s queuedPush) bool { return s.ctx.Err() != nil })
	q.waiting, q.busy = nil, len(pushes) > 0
	q.mu.Unlock()
	if len(pushes) == 0 {
		return
	}
	go func() {
		defer c.holdQueue()()
		var requests sync.WaitGroup
		for some := range slices.Chunk(pushes, maxSharedPushes) {
			requests.Go(func() { c.sendTogether(some) })
		}
		requests.Wait()
	}()
}

func (c *Client) sendTogether(pushes []queuedPush) {
	bodies := make([][]byte, len(pushes))
	for i, s := range pushes {
		bodies[i] = s.body
	}
	var receipts []Receipt
	together := request{method: http.MethodPost, path: "/v1/pushes", body: enclose('[', bodies, ']')}
	// No one caller may cancel the request. It has the values of the first one's context, for a transport that reads them.
	sent := len(pushes) > 1 && c.try(context.WithoutCancel(pushes[0].ctx), together, &receipts) == nil && len(receipts) == len(pushes)
	for i, s := range pushes {
		if sent {
			s.receipt <- &receipts[i]
		} else {
			s.receipt <- nil
		}
	}
}
