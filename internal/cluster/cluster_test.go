package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
	"github.com/thump/thump/internal/store/local"
)

// cuttable is records that can be put out of reach.
type cuttable struct {
	store.Records
	cut atomic.Bool
}

func (s *cuttable) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	if s.cut.Load() {
		return nil, store.Clock{}, errors.New("cut")
	}
	return s.Records.Load(ctx, keys)
}

// startPair starts a node that reaps leases, and beside it one that only renews the lease "other".
func startPair(t *testing.T) (m *Membership, s *cuttable, killOther func()) {
	s = &cuttable{Records: local.NewMemoryRecords()}
	monitor, table := runtest.Monitor(t), store.NewTable(s, leaseSchema)
	m = Join(Config{Records: s, Report: func() Node { return Node{ID: "web1"} }, Monitor: monitor, Log: monitor.Log})
	other := run.NewGroup()
	other.Every(monitor.Loop("other"), run.Timers.LeaseRenewal, nil, func(ctx context.Context) error {
		return table.Edit(ctx, "other", func(tx *store.Tx[lease]) {
			if tx.Value == nil || !tx.Value.Retired {
				tx.Put(lease{Node: Node{ID: "web2", Format: store.Format}, Until: tx.Now.Add(run.Timers.Lease)})
			}
		})
	})
	janitor := due.NewJanitor(monitor)
	janitor.Add(m.LeaseExpiry(func(context.Context, string) error { return nil }))
	t.Cleanup(janitor.Close)
	t.Cleanup(func() {
		other.Stop()
		m.Close(context.Background())
	})
	return m, s, other.Stop
}

func wantNodes(t *testing.T, m *Membership, want ...string) {
	t.Helper()
	nodes, err := m.Nodes(t.Context())
	if err != nil || !slices.EqualFunc(nodes, want, func(n Node, id string) bool { return n.ID == id && n.Format == store.Format }) {
		t.Fatalf("got %+v, %v, want %v", nodes, err, want)
	}
}

func TestADeadNodeIsListedUntilItsLeaseEndsAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, s, killOther := startPair(t)
		time.Sleep(time.Minute + time.Second)
		killOther()
		time.Sleep(run.Timers.Lease - run.Timers.LeaseRenewal)
		wantNodes(t, m, "web1", "web2")
		time.Sleep(run.Timers.LeaseRenewal)
		wantNodes(t, m, "web1")
		time.Sleep(2 * leaseRetention)
		if leases, _ := s.Counts(t.Context(), []string{leaseIndex}); leases[0] != 1 {
			t.Errorf("%d leases are left", leases[0])
		}
	})
}

func TestAnOutageCostsNoNodeItsLeaseAndALostLeaseIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, s, _ := startPair(t)
		own, _ := m.Lease()
		time.Sleep(time.Minute)
		s.cut.Store(true)
		time.Sleep(time.Minute)
		s.cut.Store(false)
		time.Sleep(time.Minute + 100*time.Millisecond)
		wantNodes(t, m, "web1", "web2")

		if err := m.leases.Edit(t.Context(), own, (*store.Tx[lease]).Delete); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		wantNodes(t, m, "web1", "web2")
		if current, lapsed := m.Lease(); lapsed != own || current == own || len(m.Lapsed()) != 1 {
			t.Errorf("the lease %s became %s after %s", own, current, lapsed)
		}
	})
}

func TestPeersAreUnknownWhileLeasesMayBeMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _, killOther := startPair(t)
		wantAfter := func(d time.Duration, want string) {
			t.Helper()
			time.Sleep(d)
			if peers, err := m.Peers(t.Context()); fmt.Sprint(peers, err == nil) != want {
				t.Fatalf("got %v, %v, want %s", peers, err, want)
			}
		}
		wantAfter(time.Second, "map[other:web2] true")

		own, _ := m.Lease()
		if err := m.leases.Edit(t.Context(), own, (*store.Tx[lease]).Delete); err != nil {
			t.Fatal(err)
		}
		wantAfter(0, "map[] false")
		wantAfter(run.Timers.LeaseRenewal, "map[] false")
		wantAfter(run.Timers.LeaseGrace, "map[other:web2] true")

		killOther()
		wantAfter(run.Timers.Lease+2*time.Second, "map[] true")
	})
}
