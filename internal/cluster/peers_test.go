package cluster

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
)

func TestPeersAreUnknownWhileLeasesMayBeMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _, killOld := startMixed(t)
		wantAfter := func(d time.Duration, want string) {
			t.Helper()
			time.Sleep(d)
			if peers, err := m.Peers(t.Context()); fmt.Sprint(peers, err == nil) != want {
				t.Fatalf("got %v, %v, want %s", peers, err, want)
			}
		}
		wantAfter(time.Second, "map[old:web1] true")

		own, _ := m.Lease()
		if err := m.leases.Edit(t.Context(), own, (*store.Tx[lease]).Delete); err != nil {
			t.Fatal(err)
		}
		wantAfter(0, "map[] false")
		wantAfter(run.Timers.LeaseRenewal, "map[] false")
		wantAfter(run.Timers.LeaseGrace, "map[old:web1] true")

		killOld()
		wantAfter(run.Timers.Lease+2*time.Second, "map[] true")
	})
}
