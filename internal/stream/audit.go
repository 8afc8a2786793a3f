package stream

import (
	"context"
	"errors"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
)

// A verdict is how history stands to a position.
type verdict int

const (
	continues verdict = iota // nothing is missing after the position
	dropped                  // entries after it are no longer kept
	diverged                 // the store has lost data, and does not lead through the position
)

// judge takes a page that was read after p, with a limit of at least one.
func judge(p push.Position, page store.Page) verdict {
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

var errAstray = errors.New("the channel follows a history that is lost")

// audit checks that history still leads through the channel's position, unless the audit with the
// given number, or a later one, has found so. If it does not, healing begins.
func (c *channel) audit(ctx context.Context, number uint64) error {
	c.recalling.Lock()
	defer c.recalling.Unlock()
	c.mu.Lock()
	if c.passed >= number {
		c.mu.Unlock()
		return nil
	}
	c.audits++
	at, epoch := c.at, c.epoch
	c.mu.Unlock()
	page, err := c.streams.read(ctx, c.target, at.Seq, 1)
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if page.Head.Epoch != epoch || judge(at, page) == diverged {
		c.doubted = true
		c.healLocked()
		return errAstray
	}
	c.passed = c.audits
	return nil
}
