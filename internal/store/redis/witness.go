package redis

import (
	"context"
	"sync"
	"time"
)

// A Redis that restarts from a snapshot, or is replaced by a replica, may lack pushes that it had
// confirmed, and nothing in it shows that. So the nodes remember for it.
//
// Redis counts its pushes with a serial, and calls each stretch between two restarts, failovers or
// flushes a life. A node remembers the life and the highest serial that it was told. When a new life
// begins, histories wait until each node that was using the last one has compared its serial with
// the one that survived. If a node knows a higher one, or does not answer in time, or there is no
// node to ask, pushes may be lost. Every head then gets a new tag, so that no cursor from before
// leads past it, and each subscriber is reset.
//
// All of this is for each partition by itself. One that moves to another shard begins a new life
// too, in which the nodes find that nothing is lost.

// A witness is what this node remembers of what Redis confirmed.
type witness struct {
	id string

	mu       sync.Mutex
	life     string
	serial   uint64
	awaiting bool // histories wait for other nodes
}

func (w *witness) confirmed() (life string, serial uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.life, w.serial
}

func (w *witness) awaitingOthers() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.awaiting
}

// update takes the answer to a probe.
func (w *witness) update(life string, serial uint64, awaiting bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if life == w.life {
		serial = max(serial, w.serial)
	}
	w.life, w.serial, w.awaiting = life, serial, awaiting
}

// advance takes the serial of an append.
func (w *witness) advance(life string, serial uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if life == w.life {
		w.serial = max(w.serial, serial)
	}
}

// signOff spares the others from waiting for this node after a restart of Redis.
func (p *partition) signOff() {
	if life, _ := p.witness.confirmed(); life == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	_ = p.redis.client.HDel(ctx, p.prefix+"witnesses", p.witness.id).Err() // or else the entry ages out
}
