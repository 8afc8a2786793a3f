package stream

import (
	"context"
	"time"

	"github.com/thump/thump/internal/push"
)

// pinAge is how old a cursor at the origin must be for its head to be stored. From then on it
// stays good for a day after the last subscriber, like any other.
const pinAge = time.Hour

// A Subscription is one client's place in one target's history.
type Subscription struct {
	channel *channel
	client  *Client
	replay  *replay // while the client is behind the channel; under channel.mu
}

// Subscribe sends the client what follows the cursor, or with none what comes from now on. Before
// the first push it calls greet with the cursor that pushes go on from; greet must not block.
// After an error nothing has been sent.
func (s *Streams) Subscribe(ctx context.Context, client *Client, target push.Target, since string, greet func(cursor string)) (*Subscription, error) {
	c := s.use(target)
	from, readable := target.Position(since)
	err := c.open(ctx)
	if err == nil && readable && from.Seq == 0 && time.Since(time.UnixMilli(from.At)) > pinAge {
		_, err = s.pinning.Do(ctx, target)
	}
	if err != nil {
		s.release(c)
		return nil, err
	}

	sub := &Subscription{channel: c, client: client}
	c.mu.Lock()
	defer c.mu.Unlock()
	if since == "" {
		greet(target.Cursor(c.at))
		sub.goLiveLocked()
		return sub, nil
	}
	greet(since)
	switch {
	case !readable, from.Seq == 0 && from.At <= c.horizon:
		sub.resetLocked()
	case from.Same(c.at):
		sub.goLiveLocked()
	default:
		sub.replay = &replay{Subscription: sub, at: from, audit: c.audits + 1, outdated: c.beyondHistoryLocked(from)}
		s.crew.Go(sub.replay.run)
	}
	return sub, nil
}

func (sub *Subscription) goLiveLocked() {
	sub.replay = nil
	sub.client.Subscribe(string(sub.channel.target))
}

func (sub *Subscription) resetLocked() {
	sub.client.Send(sub.channel.resetFrameLocked())
	sub.goLiveLocked()
}

// Greet calls greet between two pushes, with the cursor of all that the client has been sent.
func (sub *Subscription) Greet(greet func(cursor string)) {
	c := sub.channel
	c.mu.Lock()
	defer c.mu.Unlock()
	if sub.replay != nil {
		greet(c.target.Cursor(sub.replay.at))
	} else {
		greet(c.target.Cursor(c.at))
	}
}

// Close ends the subscription: no push follows what is sent after it. Call it once.
func (sub *Subscription) Close() {
	c := sub.channel
	c.mu.Lock()
	sub.replay = nil
	sub.client.Unsubscribe(string(c.target))
	c.mu.Unlock()
	c.streams.release(c)
}
