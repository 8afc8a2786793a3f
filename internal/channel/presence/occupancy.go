package presence

import (
	"context"

	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/model"
)

// Occupy counts a subscriber of the target, until Vacate. Only a target with the rule occupancy
// costs the store anything, and only for its first subscriber on this node and its last.
func (t *Tracker) Occupy(target model.Target) {
	if id := recordID(string(target), ""); t.hasOccupancy(target) && t.count(id, +1, "") == 1 {
		// Not with the client's context, so that even a brief visit is announced. A failure is retried.
		_ = t.save(context.Background(), []string{id})
	}
}

// Vacate undoes Occupy.
func (t *Tracker) Vacate(target model.Target) {
	if id := recordID(string(target), ""); t.hasOccupancy(target) && t.count(id, -1, "") == 0 {
		t.saveLater(id)
	}
}

func (t *Tracker) hasOccupancy(target model.Target) bool {
	return t.Rules.For(target).Occupancy && t.Outbox.Wanted(events.OfOccupancy...)
}
