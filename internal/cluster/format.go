package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// Supports reports whether the store had at least this format a moment ago. It costs no round trip.
func (m *Membership) Supports(format int) bool { return m.format.Load() >= int64(format) }

// Require says why a feature that needs this format of the store cannot be used yet.
func (m *Membership) Require(ctx context.Context, format int, feature string) error {
	if m.Supports(format) {
		return nil
	}
	_, clock, err := m.Records.Load(ctx, nil)
	if err != nil || clock.Format >= format {
		return err
	}
	leases, _, err := m.readLeases(ctx)
	if err != nil {
		return err
	}
	if older := olderNodes(leases, format); len(older) > 0 {
		return model.Unavailable.Errorf("%s needs every node to run this release; upgrade %s", feature, strings.Join(older, ", "))
	}
	return model.Unavailable.Errorf("%s needs format %d, which the cluster is about to move to; try again in a few seconds", feature, format)
}

// olderNodes names the nodes that do not read the format. One whose lease has run out counts until
// the lease is retired: it may only have been cut off from the store.
func olderNodes(leases map[string]*lease, format int) (names []string) {
	for _, l := range leases {
		if !l.Retired && l.Node.Format < format {
			names = append(names, fmt.Sprintf("node %q (version %s)", l.Node.ID, l.Node.Version))
		}
	}
	slices.Sort(names)
	return names
}

// upgrade raises the store's format once every node reads the newest.
func (m *Membership) upgrade(ctx context.Context) error {
	if m.Supports(store.Format) || !m.steady() {
		return nil
	}
	leases, clock, err := m.readLeases(ctx)
	if err != nil || clock.Format >= store.Format || len(olderNodes(leases, store.Format)) > 0 || !m.complete(leases, clock.Now) {
		return err
	}
	if err := m.Records.Upgrade(ctx); err != nil {
		return err
	}
	m.format.Store(store.Format)
	m.Log.Info("every node is upgraded; older releases now refuse the data", "format", store.Format)
	return nil
}

// complete reports whether every live node must be among the leases. It need not be if the store
// has just lost some, or if a node is between a lease that lapsed and its next.
func (m *Membership) complete(leases map[string]*lease, now time.Time) bool {
	own, _ := m.Lease()
	for _, l := range leases {
		if l.Retired && l.Until.After(now) {
			return false
		}
	}
	return leases[own] != nil && m.steady()
}
