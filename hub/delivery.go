package hub

import "hash/maphash"

// Options say who gets the messages of one call of [Hub.Publish], and what becomes of them if
// a client is behind. The zero value sends them reliably to every subscriber.
type Options struct {
	// Except leaves out the connection with this name; see [Conn.SetName].
	Except string
	// Instead, unless it is empty, is the message which that connection gets in their place.
	Instead  []byte
	Delivery Delivery
}

// A Delivery says what becomes of a message for a client that is behind.
type Delivery uint8

// The deliveries. A droppable message may overtake a latest one.
const (
	// Reliable messages wait for the client, until it is closed as too slow.
	Reliable Delivery = iota
	// Latest messages wait for all that is reliable, and give way to the topic's next Latest ones.
	Latest
	// LatestVolatile messages do the same among themselves. They neither displace a Latest one nor give way to it.
	LatestVolatile
	// Droppable messages are not sent to the client.
	Droppable
)

// SetName gives the connection the name that [Options.Except] knows it by.
func (c *Conn) SetName(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.name = hashName(name)
}

var nameSeed = maphash.MakeSeed()

// hashName lets a connection keep eight bytes in place of its name. The hash is never zero.
func hashName(name string) uint64 { return maphash.String(nameSeed, name) | 1 }

// runOptions is what a run keeps of the options of its messages, which all have one delivery.
type runOptions struct {
	delivery   Delivery
	lastCall   uint32 // the index of the first message of the last call of Publish
	exclusions []exclusion
	instead    []byte // the frames of [Options.Instead], end to end
}

// An exclusion keeps the messages with an index from first up to end from one connection.
type exclusion struct {
	name                     uint64
	first, end               uint32
	insteadStart, insteadEnd uint32 // the part of runOptions.instead that it gets in their place
}

func (r *run) delivery() Delivery {
	if r.options == nil {
		return Reliable
	}
	return r.options.delivery
}

// add frames all the messages of one call, so that they are kept or skipped together.
func (r *run) add(options Options, messages [][]byte) {
	if r.options == nil {
		r.options = &runOptions{delivery: options.Delivery}
	}
	r.options.lastCall = r.messages
	for _, message := range messages {
		r.frames = appendFrame(r.frames, textFrame, message)
		r.messages++
	}
	r.deliveries = r.messages
	if options.Except == "" {
		return
	}
	o, start := r.options, len(r.options.instead)
	if len(options.Instead) > 0 {
		o.instead = appendFrame(o.instead, textFrame, options.Instead)
	}
	o.exclusions = append(o.exclusions, exclusion{hashName(options.Except), o.lastCall, r.messages, uint32(start), uint32(len(o.instead))})
}

// share returns what the named connection gets of the run, from the message with the given index
// on. That is the run itself if it gets all, and a copy if not.
func (r *run) share(name uint64, first uint32) *run {
	if r.options == nil {
		return r
	}
	var own *run
	rest, index := r.frames, uint32(0)
	skipTo := func(end uint32) {
		for ; index < end; index++ {
			_, rest = cutFrame(rest)
		}
	}
	if first > 0 {
		own = new(run)
		skipTo(first)
	}
	for _, e := range r.options.exclusions {
		if e.name != name || e.first < first {
			continue
		}
		instead := r.options.instead[e.insteadStart:e.insteadEnd]
		if own == nil {
			own = &run{frames: make([]byte, 0, len(rest)+len(instead))}
		}
		kept, count := rest, e.first-index
		skipTo(e.first)
		own.appendDeliveries(kept[:len(kept)-len(rest)], count)
		skipTo(e.end)
		if len(instead) > 0 {
			own.frames, own.messages = append(own.frames, instead...), own.messages+1
		}
	}
	if own == nil {
		return r
	}
	own.appendDeliveries(rest, r.messages-index)
	return own
}

func (r *run) appendDeliveries(frames []byte, count uint32) {
	r.frames, r.messages, r.deliveries = append(r.frames, frames...), r.messages+count, r.deliveries+count
}

// collectWithOptionsLocked takes a run that has options from one of the connection's topics.
func (c *Conn) collectWithOptionsLocked(s *subscription, r *run) {
	delivery := r.delivery()
	if delivery != Reliable && !c.shortKernelQueue {
		c.shortKernelQueue = true
		shortenKernelQueue(c.socket)
	}
	switch {
	case delivery == Droppable && c.writing && c.unsent >= runSize:
	case (delivery == Latest || delivery == LatestVolatile) && (c.writing || c.unsent >= runSize || s.hasLatest()):
		c.keepLatestLocked(s, r)
	default:
		if delivery == Reliable {
			c.queueLatestOfLocked(s) // or it would come after a newer message of its topic
		}
		c.queueShareLocked(r, 0)
	}
}

func (c *Conn) queueShareLocked(r *run, first uint32) {
	if share := r.share(c.name, first); share.messages > 0 {
		c.queueLocked(share)
	}
}
func (s *subscription) hasLatest() bool { return s.latest[0] != nil }

// keepLatestLocked has the run wait for room, in place of any earlier one with the same delivery.
func (c *Conn) keepLatestLocked(s *subscription, r *run) {
	kept := s.latest
	s.latest = [2]*run{r}
	for _, earlier := range kept {
		switch {
		case earlier == nil:
		case earlier.delivery() == r.delivery():
			c.hub.release(earlier)
		default:
			s.latest = [2]*run{earlier, r}
		}
	}
	c.hub.hold(r)
	c.hasLatest = true
}

func (c *Conn) dropLatestLocked(s *subscription) {
	for _, r := range s.latest {
		if r != nil {
			c.hub.release(r)
		}
	}
	s.latest = [2]*run{}
}

// queueLatestLocked queues the newest of what each topic has published while the client was behind.
func (c *Conn) queueLatestLocked() {
	if !c.hasLatest {
		return
	}
	c.hasLatest = false
	for _, s := range c.subscriptions {
		c.queueLatestOfLocked(s)
	}
}

// queueLatestOfLocked does so for one topic.
func (c *Conn) queueLatestOfLocked(s *subscription) {
	for _, r := range s.latest {
		if r != nil {
			c.queueShareLocked(r, r.options.lastCall)
		}
	}
	c.dropLatestLocked(s)
}
