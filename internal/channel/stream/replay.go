package stream

import (
	"context"
	"errors"
	"time"

	"github.com/thump/thump/internal/channel/fanout"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
)

const (
	// replayBytes ends what a replay sends at once: the entry that reaches it is the last.
	replayBytes = 64 << 10
	// divergedWait is how long a replay leaves a channel that has diverged to its repair.
	divergedWait = 500 * time.Millisecond
	// failedWait is how long a replay waits after a read has failed.
	failedWait = 500 * time.Millisecond
)

// A replay brings one client from its cursor to where the channel is, at the client's pace, and
// then makes it a live subscriber. It is over once its subscription no longer points to it.
type replay struct {
	*Subscription
	// Only Step touches these, and it writes at under channel.mu.
	at           model.Position
	verification uint64 // the first of the channel's verifications to begin after the replay did
	awaitsVerify bool   // it cannot go on, and waits for that verification
	// outdated says that it began beyond the history's size. What other replays have left in
	// memory might serve it, but then the same cursor would work one second and not the next.
	outdated bool
	// fresh says that the client of a latest channel has no value yet, and so has missed none.
	fresh  bool
	failed bool // the last step did
}

func (c *channel) beyondHistoryLocked(p model.Position) bool {
	return p.Seq < c.at.Seq && c.at.Seq-p.Seq > uint64(c.rule.HistorySize)
}

// Step implements [fanout.Job]. After a failure the replay leaves the client's line for a while,
// since its other channels may be in partitions that answer.
func (r *replay) Step(ctx context.Context) bool {
	more, err := r.step(ctx)
	if err != nil || r.failed {
		r.channel.streams.replays.Note(err)
	}
	r.failed = err != nil
	if r.failed {
		time.AfterFunc(failedWait, r.rejoin)
	}
	return more && !r.failed
}

func (r *replay) rejoin() {
	c := r.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.replay == r {
		r.client.Pace(c.streams.background, r)
	} else {
		c.streams.replays.Note(nil) // nothing is left to fail
	}
}

func (r *replay) step(ctx context.Context) (going bool, err error) {
	channelAt, going := r.check()
	switch {
	case !going:
		return false, nil
	case r.awaitsVerify:
		r.awaitsVerify = false
		if err = r.channel.verify(ctx, r.verification); errors.Is(err, errDiverged) {
			run.Sleep(ctx, divergedWait)
			return true, nil
		}
		return true, err
	case r.at.Seq > channelAt.Seq:
		return true, r.awaitChannel(ctx)
	case r.channel.rule.Latest:
		return true, r.sendLatest(ctx, channelAt)
	}
	entries, err := r.channel.fetch(ctx, r.at.Seq)
	if err != nil {
		return true, err
	}
	r.send(entries)
	_, going = r.check()
	return going, nil
}

// check ends the replay if it has come level with the channel, and reports whether it goes on.
func (r *replay) check() (channelAt model.Position, going bool) {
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
		r.resetIfVerifiedLocked()
	}
}

// resetIfVerifiedLocked resets a client whose cursor does not lead to the channel, once it is known that
// the channel is not the one at fault: another node may have noticed a loss before this one.
func (r *replay) resetIfVerifiedLocked() {
	c := r.channel
	r.awaitsVerify = c.verified < r.verification
	if r.awaitsVerify {
		return
	}
	if c.rule.Latest {
		r.at = model.Position{}
		return
	}
	r.resetLocked()
	if time.Since(c.openedAt) < lateWait {
		c.resetAt = time.Now() // the channel may have opened just after the loss, and so have no reset of its own
	}
}

// awaitChannel serves a client that saw more on another node than this one has had yet, or that
// has a cursor from a history that is lost.
func (r *replay) awaitChannel(ctx context.Context) error {
	c := r.channel
	heads, err := c.partition.renewing.Do(ctx, c.target)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.compareLocked(heads[0].Position)
	// Not before the channel is at the head, or the client could be sent pushes that it has had.
	if r.replay == r && heads[0].Seq < r.at.Seq && heads[0].Seq <= c.at.Seq {
		r.resetIfVerifiedLocked()
	}
	c.mu.Unlock()
	if !r.awaitsVerify {
		run.Sleep(ctx, gapWait/2)
	}
	return nil
}

func (r *replay) encode(encoder fanout.Encoder, frames *fanout.Frames, e model.Entry) {
	if e.Exclude == "" || e.Exclude != r.client.ID {
		encoder.Push(frames, r.channel.target, e)
	} else {
		encoder.Cursor(frames, r.channel.target, e.Position)
	}
}

// send sends the first of entries, as far as the channel has come. If they do not follow the
// client's cursor, something is lost.
func (r *replay) send(entries []model.Entry) {
	c := r.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.replay != r || r.at.Seq >= c.at.Seq {
		return
	}
	if len(entries) == 0 || !entries[0].Follows(r.at) || r.outdated && c.beyondHistoryLocked(r.at) {
		r.resetIfVerifiedLocked()
		return
	}
	r.client.Send(func(encoder fanout.Encoder, frames *fanout.Frames) {
		for sent, size := 0, 0; size < replayBytes && r.at.Seq < c.at.Seq; sent++ {
			// The channel may have moved on since the entries were fetched; a busy one always has.
			e, ok := c.recent.get(r.at.Seq + 1)
			if sent < len(entries) {
				e, ok = entries[sent], true
			}
			if !ok || !e.Follows(r.at) {
				break
			}
			r.encode(encoder, frames, e)
			r.at, size = e.Position, size+e.Size()
		}
	})
	r.finishLocked()
}
