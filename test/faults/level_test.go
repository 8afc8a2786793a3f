//go:build linux && long

package faults

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/thump/thump/test/harness"
)

// A level is what a node holds when clients are connected and nothing is published.
type level struct{ goroutines, heap, resident float64 }

func (l level) String() string {
	return fmt.Sprintf("%.0f goroutines, %.1f MiB of live heap, %.1f MiB resident", l.goroutines, l.heap/(1<<20), l.resident/(1<<20))
}

func readLevel(n *harness.Node) level {
	n.CloseIdleConnections() // one that is kept between requests has goroutines in the node
	for range 2 {            // a sync.Pool takes two collections to empty
		n.Get("/debug/pprof/heap?gc=1").Want(http.StatusOK)
	}
	return level{n.Metric("go_goroutines"), n.Metric("go_memstats_heap_alloc_bytes"), n.Metric("process_resident_memory_bytes")}
}

// wantLevel leaves room for the clients that roam, and for pools and maps that have grown.
func wantLevel(t *testing.T, n *harness.Node, before level, read func() level) {
	t.Helper()
	const spareGoroutines, spareHeap = 10, 8 << 20
	after := read()
	for deadline := time.Now().Add(harness.Patience); after.goroutines > before.goroutines+spareGoroutines || after.heap > before.heap+spareHeap; after = read() {
		if time.Now().After(deadline) {
			t.Errorf("%s did not return to its level:\n%s", n.Addr, n.Get("/debug/pprof/goroutine?debug=1").Body)
			break
		}
		time.Sleep(time.Second)
	}
	t.Logf("%s before: %v; after: %v", n.Addr, before, after)
}

func (r *rig) level(n *node) level {
	r.webhook.CloseClientConnections()
	return readLevel(n.Node)
}

func (r *rig) levels() (levels []level) {
	for _, n := range r.nodes {
		levels = append(levels, r.level(n))
	}
	return levels
}

func (r *rig) wantLevels(before []level) {
	for i, n := range r.nodes {
		wantLevel(r.t, n.Node, before[i], func() level { return r.level(n) })
	}
}
