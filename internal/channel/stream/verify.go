package stream

import (
	"context"
	"errors"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A continuity is how history continues from a position.
type continuity int

const (
	continues continuity = iota // nothing is missing after the position
	dropped                     // entries after it are no longer kept
	diverged                    // the store has lost data, and does not lead through the position
)

// classify takes a page that was read after p, with a limit of at least one.
func classify(p model.Position, page store.Page) continuity {
	switch {
	case page.Head.Same(p):
		return continues
	case page.Head.Seq <= p.Seq:
		return diverged
	case len(page.Entries) == 0 || page.Entries[0].Seq > p.Seq+1:
		return dropped
	case page.Entries[0].Follows(p):
		return continues
	default:
		return diverged
	}
}

var errDiverged = errors.New("the channel follows a history that is lost")

// verify checks that history still leads through the channel's position, unless the verification
// with the given number, or a later one, has found so. If it does not, a repair starts.
func (c *channel) verify(ctx context.Context, number uint64) error {
	if err := c.awaitReadTurn(ctx); err != nil {
		return err
	}
	defer c.endReadTurn()
	c.mu.Lock()
	if c.verified >= number {
		c.mu.Unlock()
		return nil
	}
	c.verifications++
	at, epoch := c.at, c.epoch
	c.mu.Unlock()
	page, err := c.streams.read(ctx, c.target, at.Seq, upTo(1))
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if page.Head.Epoch != epoch || classify(at, page) == diverged {
		c.needsVerify = true
		c.startRepairLocked()
		return errDiverged
	}
	c.verified = c.verifications
	return nil
}
