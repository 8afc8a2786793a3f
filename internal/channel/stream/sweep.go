package stream

import (
	"context"
	"slices"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A sweeper finds a lost push that no later one reveals. It follows the store's list of the heads
// that have moved, so a quiet channel costs nothing.
type sweeper struct {
	*partition
	position store.ChangePosition
}

func (s *sweeper) sweep(ctx context.Context) error {
	for more := true; more; {
		// With more changes than channels, reading the channels' own heads is cheaper.
		changes, err := s.history.Changes(ctx, s.position, s.countChannels())
		if err == nil && changes.Missed {
			err = s.compareAll(ctx)
		}
		if err != nil {
			return err
		}
		for _, moved := range changes.Moved {
			s.streams.ReceiveHead(moved.Target, moved.Position)
		}
		s.position, more = changes.Next, changes.More
	}
	return nil
}

func (p *partition) countChannels() int {
	p.streams.mu.RLock()
	defer p.streams.mu.RUnlock()
	return p.channels.Len()
}

// compareAll may leave out a channel that opens meanwhile, since that reads its own head.
func (p *partition) compareAll(ctx context.Context) error {
	p.streams.mu.RLock()
	channels := make([]*channel, 0, p.channels.Len())
	for e := p.channels.Front(); e != nil; e = e.Next() {
		channels = append(channels, e.Value.(*channel))
	}
	p.streams.mu.RUnlock()
	return p.compareHeads(ctx, channels, store.Look)
}

func (p *partition) compareHeads(ctx context.Context, channels []*channel, touch store.Touch) error {
	for chunk := range slices.Chunk(channels, maxPage) {
		targets := make([]model.Target, len(chunk))
		for i, c := range chunk {
			targets[i] = c.target
		}
		heads, err := p.history.Heads(ctx, targets, touch)
		if err != nil {
			return err
		}
		for i, c := range chunk {
			c.compare(heads[i].Position)
		}
	}
	return nil
}
