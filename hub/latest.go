package hub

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

func (c *Conn) queueLatestOfLocked(s *subscription) {
	for _, r := range s.latest {
		if r != nil {
			c.queueShareLocked(r, r.options.lastCall)
		}
	}
	c.dropLatestLocked(s)
}
