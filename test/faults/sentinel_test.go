//go:build linux && long

package faults

import (
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	primary := testenv.PrivateRedis(t, "repl-diskless-sync-delay 0")
	replica := testenv.PrivateRedis(t, "replicaof 127.0.0.1 "+testenv.Port(primary.Addr))
	replicated := func(mark string) {
		command(t, primary, "SET", "mark", mark)
		harness.Eventually(t, "the replica to catch up", func() bool {
			return command(t, replica, "EVAL", "return redis.call('GET', 'mark') or ''", 0) == mark
		})
	}
	replicated("start")
	sentinel, err := testenv.StartSentinel("main", primary)
	testenv.Require(t, err)
	t.Cleanup(sentinel.Close)

	fault{inject: func(r *rig, _ *node) func() {
		snapshot := r.rec.Now()
		replicated("before the failover")
		begin := r.rec.Now()
		primary.Kill()
		r.lost(record.Loss{Of: allOfRedis, Begin: begin, Snapshot: snapshot})
		harness.Eventually(t, "the replica to take over", func() bool {
			return command(t, replica, "ROLE").([]any)[0] == "master"
		})
		return nil
	}}.alone(t, setup{redisURL: "redis://" + sentinel.Addr + "?master_name=main"})
}
