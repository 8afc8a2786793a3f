//go:build linux && long

package faults

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/load"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// Keys in the slots of the first partition and of the records, which start on different shards.
const inFirstPartition, inRecords = "{0.19950}", "{15.3482}"

// A sharded is a rig on a Redis Cluster, with a load that has channels in every partition.
type sharded struct {
	*rig
	cluster *testenv.RedisCluster
}

func newSharded(t *testing.T, conf ...string) sharded {
	cluster := testenv.PrivateRedisCluster(t, conf...)
	s := sharded{newRig(t, setup{redisURL: cluster.URL, binary: harness.BinaryWithoutRace(t), load: load.Config{
		Channels: 36, Clients: 6, PushEvery: 20 * time.Millisecond, TaskEvery: 100 * time.Millisecond,
	}}), cluster}
	s.load.Start()
	s.run(2 * time.Second)
	return s
}

// statistic returns the first number of a line of INFO.
func statistic(t *testing.T, server *testenv.RedisServer, name string) int {
	t.Helper()
	_, rest, _ := strings.Cut(fmt.Sprint(command(t, server, "INFO", "everything")), "\n"+name+":")
	rest = strings.TrimPrefix(rest, "calls=")
	number, _ := strconv.Atoi(rest[:strings.IndexAny(rest+",", ",\r")])
	return number
}

// channelsOn returns the load's public channels that have their heads on the server.
func (s sharded) channelsOn(server *testenv.RedisServer) (channels []string) {
	for i := range s.load.Channels {
		s.load.Publish(s.nodes[0].gateway, fmt.Sprint("public:", i), 1, 0)
	}
	for _, key := range command(s.t, server, "KEYS", "*:head:public:[0-9]*").([]any) {
		_, channel, _ := strings.Cut(key.(string), ":head:")
		channels = append(channels, channel)
	}
	return channels
}

func (s sharded) hasSubscriber(channel string) (found bool) {
	s.rec.With(func(rec *record.Record) {
		found = slices.ContainsFunc(rec.Streams, func(stream *record.Stream) bool { return stream.Channel == channel })
	})
	return found
}

// resetChannels returns the load's public channels on which a client got a reset.
func (s sharded) resetChannels() (channels []string) {
	s.rec.With(func(rec *record.Record) {
		for _, stream := range rec.Streams {
			if slices.ContainsFunc(stream.Steps, func(step record.Step) bool { return step.Type == "reset" }) {
				channels = append(channels, stream.Channel)
			}
		}
	})
	return channels
}

func (s sharded) awaitMaster(key string, server *testenv.RedisServer) {
	harness.Eventually(s.t, "the replica to take over", func() bool {
		_, err := server.Do("EXISTS", key)
		return err == nil
	})
}

// finish lets the load run on a sound cluster, and checks it.
func (s sharded) finish() record.Report {
	s.awaitService()
	s.run(time.Second)
	return s.verify()
}

func (s sharded) finishWithNoReset() {
	if report := s.finish(); report.Resets > 0 || len(report.Excused) > 0 {
		s.t.Errorf("%v got a reset, and these were excused: %v", s.resetChannels(), report.Excused)
	}
}

func TestClusteredRedisGetsAShardUnderLoad(t *testing.T) {
	s := newSharded(t)
	added, err := s.cluster.AddShard()
	testenv.Require(t, err)
	// These are the first 200 slots of the second shard, with one partition among them. A third of all would take a minute.
	output, err := exec.CommandContext(t.Context(), testenv.Program(t, "redis-cli"), "--cluster", "reshard", added.Addr, "--cluster-yes", "--cluster-slots", "200",
		"--cluster-from", command(t, s.cluster.Servers[2], "CLUSTER", "MYID").(string), "--cluster-to", command(t, added, "CLUSTER", "MYID").(string)).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if len(s.channelsOn(added)) == 0 {
		t.Error("no channel is on the new shard")
	}
	for _, key := range []string{inFirstPartition, "{1.18099}", "{2.41321}"} {
		testenv.Require(t, s.cluster.MoveSlot(key, added))
	}
	home := s.cluster.MasterOf(inRecords)
	for _, to := range []*testenv.RedisServer{added, home} {
		testenv.Require(t, s.cluster.MoveSlot(inRecords, to))
		s.run(2 * time.Second)
	}
	s.finishWithNoReset()
}

func TestClusteredRedisHandsOverToItsReplicas(t *testing.T) {
	s := newSharded(t)
	for _, key := range []string{inFirstPartition, inRecords} {
		replica := s.cluster.PartnerOf(s.cluster.MasterOf(key))
		command(t, replica, "CLUSTER", "FAILOVER")
		s.awaitMaster(key, replica)
		s.run(2 * time.Second)
	}
	s.finishWithNoReset()
}

func TestClusteredRedisLosesAMasterAndItsLastPushes(t *testing.T) {
	s := newSharded(t)
	master := s.cluster.MasterOf(inFirstPartition)
	replica := s.cluster.PartnerOf(master)
	own := slices.DeleteFunc(s.channelsOn(master), func(channel string) bool { return !s.hasSubscriber(channel) })
	var others []string
	for _, key := range []string{"{7.10543}", inRecords} {
		others = append(others, s.channelsOn(s.cluster.MasterOf(key))...)
	}
	snapshot := s.replicated(master)
	command(t, replica, "CONFIG", "SET", "masteruser", "nobody", "masterauth", "wrong")
	command(t, master, "CLIENT", "KILL", "TYPE", "replica")
	s.load.Publish(s.nodes[0].gateway, own[0], 1, 0)
	begin := s.rec.Now()
	master.Kill()
	s.awaitMaster(inFirstPartition, replica)
	s.lost(record.Loss{Of: record.History, Begin: begin, Snapshot: snapshot})

	s.finish()
	reset := s.resetChannels()
	if !slices.Contains(reset, own[0]) || slices.ContainsFunc(others, func(channel string) bool { return slices.Contains(reset, channel) }) {
		t.Errorf("%v got a reset; %s lost a push, and %v are on other shards", reset, own[0], others)
	}
	s.wantOneOutage(s.nodes[0], "redis")
}

// replicated returns a moment from before which the master's replica has everything.
func (s sharded) replicated(master *testenv.RedisServer) record.Moment {
	snapshot, offset := s.rec.Now(), statistic(s.t, master, "master_repl_offset")
	harness.Eventually(s.t, "the replica to catch up", func() bool {
		return statistic(s.t, s.cluster.PartnerOf(master), "slave_repl_offset") >= offset
	})
	return snapshot
}

// A master that hangs refuses no connection and sends no redirect.
func TestClusteredRedisReplacesTheHungMasterOfTheRecords(t *testing.T) {
	s := newSharded(t)
	master := s.cluster.MasterOf(inRecords)
	snapshot, begin := s.replicated(master), s.rec.Now()
	testenv.Require(t, master.Process().Freeze())
	s.awaitMaster(inRecords, s.cluster.PartnerOf(master))
	s.awaitService()
	s.lost(record.Loss{Of: allOfRedis, Begin: begin, Snapshot: snapshot})
	s.finish()
}

func TestClusteredRedisServesAroundAShardThatHangs(t *testing.T) {
	s := newSharded(t, "cluster-replica-no-failover yes")
	master, n := s.cluster.MasterOf(inFirstPartition), s.nodes[0]
	stuck := s.channelsOn(master)[0]
	free := make([]string, 0, 2)
	for _, key := range []string{"{7.10543}", inRecords} {
		free = append(free, s.spareChannelOn(s.cluster.MasterOf(key)))
	}
	testenv.Require(t, master.Process().Freeze())

	for range 20 {
		s.load.PublishOnce(n.gateway, stuck)
	}
	n.AwaitLog("some channels are out of service")
	late := s.nodes[1]
	back := s.outage(late.gateway.Name)
	late.Stop()
	s.relaunch(late)
	harness.Eventually(t, "a new node to be ready", func() bool { return late.Get("/readyz").Status == http.StatusOK })
	back()
	for _, channel := range free {
		cursor := n.Publish(channel, 0)
		n.Publish(channel, 1)
		n.Post("/v1/tasks", harness.Object{"channel": channel, "data": 2}).Want(http.StatusAccepted)
		socket := late.Dial("since[" + channel + "]=" + cursor)
		if first, second := socket.Until("push"), socket.Until("push"); string(first.Data)+string(second.Data) != "12" {
			t.Errorf("got %s and %s", first.Raw, second.Raw)
		}
	}
	late.Get("/readyz?strict").Want(http.StatusServiceUnavailable)

	master.Process().Thaw()
	s.finishWithNoReset()
}

// spareChannelOn returns a channel on the server that the load does not use.
func (s sharded) spareChannelOn(server *testenv.RedisServer) string {
	for i := 0; ; i++ {
		channel := fmt.Sprint("public:spare", i)
		s.nodes[0].Publish(channel, 0)
		if len(command(s.t, server, "KEYS", "*:head:"+channel).([]any)) > 0 {
			return channel
		}
	}
}

func TestClusteredRedisSharesOutTheWork(t *testing.T) {
	const channels, size = 3000, 8 << 10
	cluster := testenv.PrivateRedisCluster(t)
	n := harness.NewClusterOn(t, sharedRabbit(t).URL, cluster.URL).Start()
	each := func(name string) (counts []int, sum int) {
		for pair := range slices.Chunk(cluster.Servers, 2) {
			count := statistic(t, pair[0], name)
			counts, sum = append(counts, count), sum+count
		}
		return counts, sum
	}
	names := make([]string, channels)
	for i := range names {
		names[i] = fmt.Sprint("public:", i)
	}

	_, before := each("total_net_input_bytes")
	n.Post("/v1/pushes", harness.Object{"channels": names, "data": strings.Repeat("x", size)}).Want(http.StatusOK)
	if _, after := each("total_net_input_bytes"); after-before > channels*size/10 {
		t.Errorf("a push to a list sent Redis %d bytes", after-before)
	}
	for _, name := range []string{"cmdstat_rpush", "total_commands_processed"} {
		if counts, sum := each(name); slices.Max(counts) > sum*45/100 || sum < channels {
			t.Errorf("%s of the shards: %v", name, counts)
		}
	}

	for some := range slices.Chunk(names, 250) {
		socket := n.Dial("")
		for _, name := range some {
			socket.Send(harness.Object{"type": "subscribe", "channel": name})
		}
		socket.Sync()
	}
	// Each sweep that finds changes reads them with XRANGE.
	sweep := func() {
		_, first := each("cmdstat_xrange")
		harness.Eventually(t, "a sweep", func() bool {
			n.Publish("public:busy", 0)
			_, now := each("cmdstat_xrange")
			time.Sleep(100 * time.Millisecond)
			return now > first
		})
	}
	sweep()
	sweep()
	_, before = each("cmdstat_get")
	sweep()
	sweep()
	// One partition has 190 of the channels.
	if _, after := each("cmdstat_get"); after-before > 150 {
		t.Errorf("with idle channels, two sweeps took %d reads of keys", after-before)
	}
}
