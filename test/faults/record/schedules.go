package record

import (
	"slices"
	"time"
)

const (
	// A time may be missed if there was trouble from claimWait before it to lateWait after it.
	claimWait = 7 * time.Second
	lateWait  = 16 * time.Second
	// slowPost is how long it takes to post a task when the store is in trouble.
	slowPost = time.Second
)

// A Schedule is one that fires at each whole second, as its backend knows it.
type Schedule struct {
	Sent, Accepted Moment
	Awaited        Moment // the backend waited for a task that was due after this, and then deleted it
	Deleted        Moment
	Gone           bool // it was missing before it was deleted
	Firings        []Firing
}

// A Firing is one sighting of a task that the schedule made.
type Firing struct {
	Time      Moment // from its id
	CreatedAt Moment
	Revision  int
}

// At returns the moment of a time that a node gave.
func (r *Recorder) At(t time.Time) Moment { return t.Sub(r.began) }

func (c *checker) checkSchedule(s *Schedule) {
	if s == nil {
		return
	}
	forgetful := c.lost(TaskRecords, s.Sent, forever)
	if s.Gone && !forgetful {
		c.violate(WrongEnd, "the schedule, accepted at %v, is gone", s.Accepted)
	}
	made := map[Moment]Moment{}
	for _, f := range s.Firings {
		created, seen := made[f.Time]
		switch {
		case f.Time < s.Sent || f.Time > s.Deleted || (f.Time-s.Firings[0].Time)%time.Second != 0:
			c.violate(Phantom, "the schedule made a task for %v, which is none of its times", f.Time)
		case f.CreatedAt < f.Time:
			c.violate(Early, "the schedule made its task for %v at %v", f.Time, f.CreatedAt)
		case (f.Revision != 1 || seen && created != f.CreatedAt) && !forgetful:
			c.violate(Repeat, "the schedule made its task for %v again", f.Time)
		}
		made[f.Time] = f.CreatedAt
	}
	c.report.Firings = len(made)
	if forgetful || s.Gone {
		return
	}
	if len(made) == 0 {
		c.violate(Hole, "the schedule made no task")
		return
	}
	first := s.Accepted + ((s.Firings[0].Time-s.Accepted)%time.Second+time.Second)%time.Second
	for at := first; at <= s.Awaited; at += time.Second {
		if _, ok := made[at]; ok {
			continue
		}
		if c.troubled(at-claimWait, at+lateWait) {
			c.report.Excused["time of a schedule missed in an outage"]++
		} else {
			c.violate(Missed, "the schedule made no task for %v", at)
		}
	}
}

// troubled reports whether a node or the store may have been out between from and to.
func (r *Record) troubled(from, to Moment) bool {
	for _, t := range r.Tasks {
		if t.Accepted-t.Sent > slowPost && t.Accepted >= from && t.Sent <= to {
			return true
		}
	}
	return r.lost(RedisLink|RedisProcess, from, to) || slices.ContainsFunc(r.Outages, func(o Outage) bool { return o.End >= from && o.Begin <= to })
}
