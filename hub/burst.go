package hub

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// After a pass over its subscribers a topic rests, and what is published
	// meanwhile gathers for the next. The rest is in proportion to what the
	// pass cost, so only topics that are dear to serve wait noticeably.
	restFactor = 4
	maxRest    = 50 * time.Millisecond

	// minRest is the shortest sleep that an idle Go process can take.
	minRest = time.Millisecond

	// minShare is the fewest subscribers that are worth a core of their own.
	minShare = 64
)

// A burst lasts from a message on a quiet topic until a rest brings no more.
// It is guarded by the topic's lock.
type burst struct {
	gathered int           // bytes published since the last pass began
	full     chan struct{} // ends the rest: waiting longer would save nothing
}

func newBurst() *burst { return &burst{full: make(chan struct{}, 1)} }

func (b *burst) add(size int) {
	b.gathered += size
	if b.gathered >= runSize {
		signal(b.full)
	}
}

// serveBurst makes passes until the burst is over. The first starts at once.
func (t *topic) serveBurst(shards int) {
	var subscribers []*subscription
	for {
		runtime.Gosched() // publishers that are ready to run get into this pass

		t.mu.Lock()
		b := t.burst
		if b.gathered == 0 {
			t.burst = nil
			t.mu.Unlock()
			return
		}
		b.gathered = 0
		select {
		case <-b.full:
		default:
		}
		t.sealLocked()
		subscribers = append(subscribers[:0], t.subscribers...)
		t.mu.Unlock()

		began := time.Now()
		pass(subscribers, shards)
		if rest := min(restFactor*time.Since(began), maxRest); rest >= minRest {
			select {
			case <-time.After(rest):
			case <-b.full:
			}
		}
	}
}

// pass flushes every subscriber, split over as many cores as there are shards.
func pass(subscribers []*subscription, shards int) {
	var wg sync.WaitGroup
	for share := range slices.Chunk(subscribers, max(minShare, (len(subscribers)+shards-1)/shards)) {
		wg.Go(func() {
			for _, s := range share {
				s.conn.flush()
			}
		})
	}
	wg.Wait()
}
