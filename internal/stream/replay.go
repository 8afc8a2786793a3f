package stream

import (
	"context"
	"sync"
	"time"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/work"
)

const (
	// replayBytes ends what a replay sends at once: the entry that reaches it is the last.
	replayBytes = 64 << 10
	// recentLife is how long replays share what one of them read.
	recentLife = 3 * time.Second
)

// A replay brings one client from its cursor to where the channel is, at the client's pace, and
// then hands it to the hub. It is over once its subscription no longer points to it.
type replay struct {
	*Subscription
	// Only run touches these, and it writes at under channel.mu.
	at    push.Position
	audit uint64 // the first of the channel's audits to begin after the replay did
	stuck bool   // it cannot go on, and waits for that audit
	// outdated says that it began beyond the history's size. What other replays have left in
	// memory might serve it, but then the same cursor would work one second and not the next.
	outdated bool
}

func (c *channel) beyondHistoryLocked(p push.Position) bool {
	return p.Seq < c.at.Seq && c.at.Seq-p.Seq > uint64(c.streams.HistorySize)
}

func (r *replay) run(ctx context.Context) {
	for ctx.Err() == nil {
		channelAt, going := r.check()
		if !going {
			return
		}
		var err error
		switch {
		case r.stuck:
			r.stuck, err = false, r.channel.audit(ctx, r.audit)
		case r.at.Seq > channelAt.Seq:
			err = r.awaitChannel(ctx)
		default:
			err = r.catchUp(ctx)
		}
		if err != nil {
			work.Sleep(ctx, outageWait)
		}
	}
}

// check ends the replay if it has come level with the channel, and reports whether it goes on.
func (r *replay) check() (channelAt push.Position, going bool) {
	c := r.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	r.finishLocked()
	return c.at, r.replay == r
}

func (r *replay) finishLocked() {
	switch c := r.channel; {
	case r.replay != r || r.at.Seq != c.at.Seq:
	case r.at.Same(c.at):
		r.goLiveLocked()
	default:
		r.giveUpLocked()
	}
}

// giveUpLocked resets a client whose cursor does not lead to the channel, once it is known that
// the channel is not the one at fault: another node may have noticed a loss before this one.
func (r *replay) giveUpLocked() {
	c := r.channel
	if r.stuck = c.passed < r.audit; r.stuck {
		return
	}
	r.resetLocked()
	if time.Since(c.openedAt) < lateWait {
		c.toldAt = time.Now() // the channel may have opened just after the loss, and so have no reset of its own
	}
}

// awaitChannel serves a client that saw more on another node than this one has had yet, or that
// has a cursor from a history that is lost.
func (r *replay) awaitChannel(ctx context.Context) error {
	c := r.channel
	heads, err := c.streams.renewing.Do(ctx, c.target)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.compareLocked(heads[0].Position)
	// Not before the channel is at the head, or the client could be sent pushes that it has had.
	if r.replay == r && heads[0].Seq < r.at.Seq && heads[0].Seq <= c.at.Seq {
		r.giveUpLocked()
	}
	c.mu.Unlock()
	if !r.stuck {
		work.Sleep(ctx, holeWait/2)
	}
	return nil
}

func (r *replay) catchUp(ctx context.Context) error {
	entries, err := r.channel.recall(ctx, r.at.Seq)
	if err != nil {
		return err
	}
	return r.client.Paced(ctx, func() { r.send(entries) })
}

var replayBuffers = sync.Pool{New: func() any { return new([]byte) }}

// send sends the first of entries, as far as the channel has come. If they do not follow the
// client's cursor, something is lost.
func (r *replay) send(entries []push.Entry) {
	c := r.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.replay != r || r.at.Seq >= c.at.Seq {
		return
	}
	if len(entries) == 0 || !entries[0].Follows(r.at) || r.outdated && c.beyondHistoryLocked(r.at) {
		r.giveUpLocked()
		return
	}
	var frames [][]byte
	text := replayBuffers.Get().(*[]byte)
	defer replayBuffers.Put(text)
	*text = (*text)[:0]
	for size := 0; size < replayBytes && r.at.Seq < c.at.Seq; {
		// The channel may have moved on since the entries were fetched; a busy one always has.
		e, ok := c.recent.get(r.at.Seq + 1)
		if len(frames) < len(entries) {
			e, ok = entries[len(frames)], true
		}
		if !ok || !e.Follows(r.at) {
			break
		}
		start := len(*text)
		*text = c.target.AppendFrame(*text, e)
		frames = append(frames, (*text)[start:])
		r.at, size = e.Position, size+len(e.Body)
	}
	r.client.Send(frames...)
	r.finishLocked()
}

// recall returns one or more entries from number after+1 on, or none if that one is gone.
func (c *channel) recall(ctx context.Context, after uint64) ([]push.Entry, error) {
	if entries, known := c.recallRecent(after); known {
		return entries, nil
	}
	c.recalling.Lock()
	defer c.recalling.Unlock()
	if entries, known := c.recallRecent(after); known {
		return entries, nil
	}
	c.keepRecent()
	page, err := c.streams.read(ctx, c.target, after, maxPage)
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(page.Entries) > 0 && page.Entries[0].Seq > after+1 {
		c.gone = max(c.gone, page.Entries[0].Seq-1)
	} else if len(page.Entries) == 0 && page.Head.Seq > after {
		c.gone = max(c.gone, page.Head.Seq)
	}
	if c.recent != nil {
		for _, e := range page.Entries {
			c.recent.add(e)
		}
	}
	return page.Entries, nil
}

func (c *channel) recallRecent(after uint64) (entries []push.Entry, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.recent.get(after + 1); ok {
		return []push.Entry{e}, true
	}
	return nil, c.closed || after < c.gone
}

// keepRecent has the channel keep what is read and delivered, for a while.
func (c *channel) keepRecent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent != nil || c.closed {
		return
	}
	recent := c.streams.newStash()
	c.recent = recent
	time.AfterFunc(recentLife, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.recent == recent {
			c.recent = recent.discard()
		}
	})
}
