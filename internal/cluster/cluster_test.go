package cluster

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
	"github.com/thump/thump/internal/store/local"
)

// oldStore is a store of format 1 until it is upgraded, and can be cut off or emptied.
type oldStore struct {
	store.Records
	upgraded, cut atomic.Bool
}

func (s *oldStore) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	if s.cut.Load() {
		return nil, store.Clock{}, errors.New("cut")
	}
	values, clock, err := s.Records.Load(ctx, keys)
	if !s.upgraded.Load() {
		clock.Format = 1
	}
	return values, clock, err
}

func (s *oldStore) Upgrade(context.Context) error {
	s.upgraded.Store(true)
	return nil
}

// startMixed starts a node of today's beside one that writes its lease as format 1 has it.
func startMixed(t *testing.T) (m *Membership, s *oldStore, killOld func()) {
	s = &oldStore{Records: local.NewMemoryRecords()}
	monitor, table := runtest.Monitor(t), store.NewTable(s, leaseSchema)
	m = Join(Config{Records: s, Report: func() Node { return Node{ID: "new"} }, Monitor: monitor, Log: monitor.Log})
	old, reaper := run.NewGroup(), run.NewGroup()
	old.Every(monitor.Loop("old"), run.Timers.LeaseRenewal, nil, func(ctx context.Context) error {
		return table.Edit(ctx, "old", func(tx *store.Tx[lease]) {
			tx.Put(lease{Node: Node{ID: "web1", Version: "v1.0"}, Until: tx.Now.Add(run.Timers.Lease)})
		})
	})
	janitor := due.NewJanitor(monitor)
	janitor.Add(m.LeaseExpiry(func(context.Context, string) error { return nil }))
	t.Cleanup(janitor.Close)
	t.Cleanup(func() {
		old.Stop()
		reaper.Stop()
		m.Close(context.Background())
	})
	return m, s, old.Stop
}

func wantOldFormat(t *testing.T, m *Membership, s *oldStore) {
	t.Helper()
	err := m.Require(t.Context(), store.Format, "an inbox")
	if s.upgraded.Load() || m.Supports(store.Format) || model.CodeOf(err) != model.Unavailable ||
		!strings.Contains(err.Error(), `an inbox needs every node to run this release; upgrade node "web1" (version v1.0)`) {
		t.Fatalf("upgraded: %v; got %v", s.upgraded.Load(), err)
	}
}

func TestTheFormatMovesOnOnlyAfterTheLastOlderNodeHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, s, killOld := startMixed(t)
		time.Sleep(time.Minute)
		wantOldFormat(t, m, s)
		if nodes, err := m.Nodes(t.Context()); err != nil || len(nodes) != 2 || nodes[0].Format != store.Format || nodes[1].Format != 1 {
			t.Fatalf("got %+v, %v", nodes, err)
		}
		killOld()
		time.Sleep(run.Timers.Lease - run.Timers.LeaseRenewal)
		wantOldFormat(t, m, s)
		time.Sleep(run.Timers.LeaseRenewal + 3*time.Second)
		if err := m.Require(t.Context(), store.Format, "an inbox"); err != nil || !s.upgraded.Load() {
			t.Fatalf("upgraded: %v; got %v", s.upgraded.Load(), err)
		}
		time.Sleep(2 * leaseRetention)
		if leases, _ := s.Counts(t.Context(), []string{leaseIndex}); leases[0] != 1 {
			t.Errorf("%d leases are left", leases[0])
		}
	})
}

func TestAnOutageOrALossOfTheLeasesDoesNotMoveTheFormat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, s, _ := startMixed(t)
		time.Sleep(time.Minute)
		s.cut.Store(true)
		time.Sleep(time.Minute)
		s.cut.Store(false)
		time.Sleep(time.Minute + 100*time.Millisecond)
		wantOldFormat(t, m, s)

		own, _ := m.Lease()
		if err := m.leases.Update(t.Context(), []string{own, "old"}, func(_ int, tx *store.Tx[lease]) { tx.Delete() }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		wantOldFormat(t, m, s)
		if current, lapsed := m.Lease(); lapsed != own || current == own || len(m.Lapsed()) != 1 {
			t.Errorf("the lease %s became %s after %s", own, current, lapsed)
		}
	})
}
