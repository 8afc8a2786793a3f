package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/thump/thump/internal/store"
)

// A head outlives its last renewal by the promised day and six hours more. Renewals are spread
// evenly, so that each comes between renewAge and renewAge plus renewSpread after the one before.
const (
	renewAge      = time.Hour
	renewSpread   = 4 * time.Hour
	renewInterval = 10 * time.Second
)

// renew keeps the heads of quiet channels alive.
func (p *partition) renew(ctx context.Context) error {
	pinned, others := p.dueForRenewal()
	if err := errors.Join(p.compareHeads(ctx, pinned, store.Create), p.compareHeads(ctx, others, store.Renew)); err != nil {
		return err
	}
	p.streams.mu.Lock()
	defer p.streams.mu.Unlock()
	for _, c := range slices.Concat(pinned, others) {
		c.renewedAt = time.Now()
		p.channels.MoveToBack(c.renewal) // does nothing if the channel has closed
	}
	return nil
}

func (p *partition) dueForRenewal() (pinned, others []*channel) {
	p.streams.mu.RLock()
	defer p.streams.mu.RUnlock()
	share := 1 + p.channels.Len()/int(renewSpread/renewInterval)
	for e := p.channels.Front(); e != nil; e = e.Next() {
		c := e.Value.(*channel)
		age := time.Since(c.renewedAt)
		if age < renewAge || len(pinned)+len(others) >= share && age < renewAge+renewSpread {
			break
		}
		if c.pinned {
			pinned = append(pinned, c)
		} else {
			others = append(others, c)
		}
	}
	return pinned, others
}
