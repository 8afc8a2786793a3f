//go:build linux && long

package faults

import (
	"slices"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// TestClusteredChaos is TestChaos with --replicate, on three RabbitMQ nodes and a Redis Cluster.
func TestClusteredChaos(t *testing.T) {
	shards := testenv.PrivateRedisCluster(t)
	// Left out are the faults that need a lone Redis or a link to it, and those that stop all of RabbitMQ.
	choice := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return f.harms == redisServer || f.harms == redisLink || f.harms == rabbitServer && f.heavy
	})
	choice = append(choice,
		fault{name: "one RabbitMQ node killed", harms: rabbitServer, inject: timersAtRisk(killOneRabbit), heavy: true},
		fault{name: "one RabbitMQ node stopped", harms: rabbitServer, inject: timersAtRisk(stopOneRabbit), heavy: true},
		fault{name: "one RabbitMQ node out of memory", harms: rabbitServer, inject: timersAtRisk(raiseAlarm), heavy: true},
		fault{name: "a Redis master hands over", harms: redisServer, inject: onShard(shards, handOver)},
		fault{name: "a Redis replica killed", harms: redisServer, inject: onShard(shards, killReplica)},
		fault{name: "a Redis master killed", harms: redisServer, inject: onShard(shards, killMaster), loses: true},
	)
	chaos(t, setup{rabbits: sharedRabbits(t), redisURL: shards.URL, binary: harness.BinaryWithoutRace(t), flags: []string{"--replicate"}}, choice)
}

func killOneRabbit(r *rig, _ *node) func() {
	return killUntil(r.t, r.rabbits[r.rand.IntN(len(r.rabbits))])
}

func stopOneRabbit(r *rig, _ *node) func() {
	rabbit := r.rabbits[r.rand.IntN(len(r.rabbits))]
	testenv.Require(r.t, rabbit.Stop())
	return func() { testenv.Require(r.t, rabbit.Start()) }
}

// onShard does harm to the shard of the first partition or that of the records, by a key that it serves.
func onShard(cluster *testenv.RedisCluster, harm func(s sharded, key string) (undo func())) func(*rig, *node) func() {
	return func(r *rig, _ *node) func() {
		undo := harm(sharded{r, cluster}, []string{inFirstPartition, inRecords}[r.rand.IntN(2)])
		return func() {
			undo()
			testenv.Require(r.t, cluster.AwaitWhole())
		}
	}
}

func handOver(s sharded, key string) func() {
	begin, replica := s.rec.Now(), s.cluster.PartnerOf(s.cluster.MasterOf(key))
	command(s.t, replica, "CLUSTER", "FAILOVER")
	s.awaitMaster(key, replica)
	return func() { s.lost(record.Loss{Of: record.RedisProcess, Begin: begin}) }
}

func killReplica(s sharded, key string) func() {
	replica := s.cluster.PartnerOf(s.cluster.MasterOf(key))
	replica.Kill()
	return func() { testenv.Require(s.t, replica.Start()) }
}

func killMaster(s sharded, key string) func() {
	master := s.cluster.MasterOf(key)
	snapshot, begin := s.replicated(master), s.rec.Now()
	lost := record.History | record.RedisProcess
	if master == s.cluster.MasterOf(inRecords) {
		lost |= record.TaskRecords | record.TaskTimers // a task that is recorded with no answer gets no message
	}
	master.Kill()
	s.awaitMaster(key, s.cluster.PartnerOf(master))
	s.lost(record.Loss{Of: lost, Begin: begin, Snapshot: snapshot})
	return func() { testenv.Require(s.t, master.Start()) }
}
