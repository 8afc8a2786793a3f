package presence

import (
	"context"

	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/model"
)

// occupancyFormat is the store's format from which a channel has a record, and a member's outlasts
// its connections. An older node would take both for members.
const occupancyFormat = 2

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

// mayAnnounce reports whether the backend is to hear of a channel and its members now. While an
// older node is live, that is put off.
func (t *Tracker) mayAnnounce(channel string, format int) bool {
	if !t.hasOccupancy(model.Target(channel)) {
		return false
	}
	if format < occupancyFormat {
		t.postponed.Store(true)
	}
	return format >= occupancyFormat
}

// announcePostponed has what mayAnnounce put off announced, once every node is upgraded.
func (t *Tracker) announcePostponed() {
	if t.Cluster.Supports(occupancyFormat) && t.postponed.Swap(false) {
		t.saveAllLater()
	}
}
