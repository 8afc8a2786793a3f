package record

import "slices"

func (t *Task) due() Moment { return t.Sent + t.Delay }

// earliestEnd returns the first moment at which the task could have finished.
func (t *Task) earliestEnd() Moment {
	end := t.due() + t.Patience
	for _, at := range []Moment{t.AckSent, t.CancelSent} {
		if at != 0 {
			end = min(end, at)
		}
	}
	return end
}

// bothLost reports whether Redis and RabbitMQ each lost their copy of a task
// before the other could have restored it.
func (c *checker) bothLost(sent, end Moment) bool {
	return c.lost(TaskRecords, sent, end+straggle) && c.lost(TaskTimers, sent, end+straggle)
}

func (c *checker) checkTask(t *Task) {
	if t.Sent == 0 {
		c.violate(Phantom, "nobody posted task %s", t.ID)
		return
	}
	for _, attempt := range t.Attempts {
		if attempt.User != t.User {
			c.violate(Phantom, "task %s for %s went to %s", t.ID, t.User, attempt.User)
		}
		if attempt.At < t.due() {
			c.violate(Early, "task %s came %v before it was due", t.ID, t.due()-attempt.At)
		}
	}
	if t.Accepted == 0 {
		return
	}
	switch t.State {
	case "done", "dead", "cancelled":
		c.report.Tasks[t.State]++
		c.checkEnd(t)
	case "":
		c.checkForgotten(t)
	default:
		c.violate(Unfinished, "task %s, due at %v, is %s", t.ID, t.due(), t.State)
	}
}

// checkForgotten judges a task that has no record at the end.
func (c *checker) checkForgotten(t *Task) {
	switch {
	case !c.lost(TaskRecords, t.Sent, forever):
		c.violate(WrongEnd, "task %s, accepted at %v, is gone", t.ID, t.Accepted)
	case t.Acked != 0 || t.Cancelled != 0 || len(t.Events) > 0:
		c.report.Tasks["seen to end, then lost with Redis's data"]++
	case c.lost(TaskRecords, t.earliestEnd(), t.due()+t.Patience+straggle):
		c.report.Excused["task that could have ended as Redis lost its data"]++
	case c.bothLost(t.Sent, t.earliestEnd()):
		c.report.Excused["task lost by both brokers"]++
	default:
		c.violate(Unfinished, "task %s, accepted at %v, has not come back from RabbitMQ", t.ID, t.Accepted)
	}
}

func (c *checker) checkEnd(t *Task) {
	if t.State == "done" && t.AckSent == 0 || t.State == "cancelled" && t.CancelSent == 0 {
		c.violate(WrongEnd, "task %s is %s, which nobody asked for", t.ID, t.State)
	}
	// A loss of records may bring a finished task back, to end another way, and
	// a loss of either broker's data may take its event.
	settled := t.due() + t.Patience + straggle
	if c.lost(TaskRecords, t.Sent, settled) {
		return
	}
	switch {
	case t.Cancelled != 0 && t.State != "cancelled":
		c.violate(WrongEnd, "task %s was cancelled at %v and is %s", t.ID, t.Cancelled, t.State)
	case t.Cancelled != 0 && t.Cancelled < t.due() && len(t.Attempts) > 0:
		c.violate(WrongEnd, "task %s was cancelled before it was due and still came", t.ID)
	case t.Acked != 0 && t.Acked < t.due()+t.Patience && t.State == "dead":
		c.violate(WrongEnd, "task %s was acknowledged in time, at %v, and is dead", t.ID, t.Acked)
	case t.State != "cancelled" && !slices.Contains(t.Events, t.State) && !c.lost(TaskTimers, t.Sent, settled):
		c.violate(Unannounced, "task %s is %s, and webhooks said %v", t.ID, t.State, t.Events)
	}
}
