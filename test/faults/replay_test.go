//go:build linux && long

package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func liveHeap(n *harness.Node) float64 {
	n.Get("/debug/pprof/heap?gc=1").Want(http.StatusOK)
	return n.Metric("go_memstats_heap_alloc_bytes")
}

func TestReplaysThatNobodyReadsStayWithinTheLimitOnUnsentBytes(t *testing.T) {
	t.Parallel()
	const limit, clients = 16 << 20, 10
	n := harness.NewClusterOn(t, sharedRabbit(t).URL, testenv.PrivateRedis(t).URL).Start(fmt.Sprint("--max-node-unsent=", limit), "--ping-interval=10m")
	query := fillChannels(n, 40)
	before, most := liveHeap(n), 0.0
	defer resumeWithoutReading(t, n, query, clients)()
	harness.Eventually(t, "every socket to be full", func() bool {
		most = max(most, liveHeap(n))
		return n.Metric("thump_unsent_bytes") > clients*256<<10
	})
	grown := max(most, liveHeap(n)) - before
	t.Logf("the heap grew by %.1f MiB", grown/(1<<20))
	if open := n.Metric("thump_connections"); grown >= 2*limit || open != clients {
		t.Errorf("the heap grew by %.0f bytes under a limit of %d, and %v clients are left", grown, limit, open)
	}
}
