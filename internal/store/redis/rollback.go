package redis

import (
	"context"
	"sync"
	"time"
)

// A Redis that restarts from a snapshot, or is replaced by a replica, may lack pushes that it had
// confirmed, and nothing in it shows that. So the nodes remember for it. That takes three words:
//
//	tag    a random number on each entry of a history, and on its origin, the place before the first.
//	       A cursor has the tag, so it cannot be mistaken for another entry with the same number.
//	epoch  a random number that a partition gets when it is found empty. It is the origins' first tag.
//	life   the time from one restart, failover, move or flush of a partition to the next.
//
// A partition counts its pushes, and each node remembers the life and the highest count that it was
// told. When a new life begins, histories wait until each node that was using the last one has
// compared its count with the one that survived. If a node knows a higher one, or does not answer in
// time, or there is no node to ask, pushes may be lost. Every head and origin then gets a new tag, so
// that no cursor from before leads past it, and each subscriber is reset.
//
// probe.lua makes that decision, and lists the keys and fields that are stored for it.

// confirmed is what a partition has confirmed to this node.
type confirmed struct {
	mu       sync.Mutex
	life     string
	pushes   uint64
	awaiting bool // histories wait for other nodes
}

func (c *confirmed) get() (life string, pushes uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.life, c.pushes
}

func (c *confirmed) awaitingOthers() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.awaiting
}

// update takes the answer to a probe.
func (c *confirmed) update(life string, pushes uint64, awaiting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if life == c.life {
		pushes = max(pushes, c.pushes)
	}
	c.life, c.pushes, c.awaiting = life, pushes, awaiting
}

// advance takes the count of pushes after an append.
func (c *confirmed) advance(life string, pushes uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if life == c.life {
		c.pushes = max(c.pushes, pushes)
	}
}

// signOff spares the others from waiting for this node after a restart of Redis.
func (p *partition) signOff() {
	if life, _ := p.confirmed.get(); life == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	_ = p.store.client.HDel(ctx, p.prefix+"witnesses", p.store.nodeID).Err() // or else the entry ages out
}
