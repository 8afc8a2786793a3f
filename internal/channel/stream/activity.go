package stream

import (
	"iter"
	"math"
	"time"

	"github.com/thump/thump/internal/model"
)

const (
	// rateWindow is about how far back a channel's rate looks.
	rateWindow = 5 * time.Second
	// activityPage is how many channels are listed under one hold of Streams.mu.
	activityPage = 256
)

// Activity is what goes on in a channel on this node.
type Activity struct {
	Channel         string
	Subscribers     int
	PushesPerSecond float64
}

// Activity returns the figures of one channel. They are zero unless it has a subscriber on this node.
func (s *Streams) Activity(channel string) Activity {
	if c := s.find(model.Target(channel)); c != nil {
		return c.activity(time.Now())
	}
	return Activity{Channel: channel}
}

// Activities yields the channels that have a subscriber here, by name and from the given one on.
// It leaves out users' own. No lock is held while it yields.
func (s *Streams) Activities(from string) iter.Seq[Activity] {
	return func(yield func(Activity) bool) {
		page := make([]*channel, 0, activityPage)
		for from := from; ; from = string(page[len(page)-1].target) + "\x00" {
			page = page[:0]
			s.mu.RLock()
			s.byName.Ascend(from, func(_ string, c *channel) bool {
				page = append(page, c)
				return len(page) < activityPage
			})
			s.mu.RUnlock()
			now := time.Now()
			for _, c := range page {
				if a := c.activity(now); a.Subscribers > 0 && !yield(a) {
					return
				}
			}
			if len(page) < activityPage {
				return
			}
		}
	}
}

func (c *channel) activity(now time.Time) Activity {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Activity{Channel: string(c.target), Subscribers: len(c.subscriptions), PushesPerSecond: c.pushes.perSecond(now)}
}

// A meter estimates a rate from the counts of two windows, and so needs no timer.
type meter struct {
	window            int64 // the number of the current window, counted from 1970
	current, previous uint32
}

func (m *meter) mark(now time.Time) {
	m.advance(now)
	m.current++
}

func (m *meter) advance(now time.Time) {
	switch window := now.UnixNano() / int64(rateWindow); window {
	case m.window:
	case m.window + 1:
		*m = meter{window: window, previous: m.current}
	default:
		*m = meter{window: window}
	}
}

// perSecond counts as much of the previous window as the current one has yet to run.
func (m *meter) perSecond(now time.Time) float64 {
	m.advance(now)
	left := 1 - float64(now.UnixNano()%int64(rateWindow))/float64(rateWindow)
	return math.Round((float64(m.current)+left*float64(m.previous))/rateWindow.Seconds()*10) / 10
}
