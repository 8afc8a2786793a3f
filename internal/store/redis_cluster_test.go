package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/testenv"
)

func openPrivateCluster(t *testing.T, conf ...string) (*testenv.RedisCluster, *Redis) {
	t.Parallel()
	cluster := testenv.PrivateRedisCluster(t, conf...)
	return cluster, openReady(t, cluster.URL)
}

func originOf(t *testing.T, h History) uint64 { return headOf(t, h, "unused", Look).Tag }

// These literals are the format of a Redis Cluster. With others, stored histories would not be found.
func TestTargetsAndPartitionsKeepTheirPlaces(t *testing.T) {
	r := openCluster(t)
	histories := r.Histories(roomy.ForAll())
	for i, p := range r.partitions {
		if slot := must(r.client.ClusterKeySlot(t.Context(), p.prefix+"log:{other}").Result()); slot != int64(1024*i+512) {
			t.Errorf("%s is in slot %d", p.prefix, slot)
		}
	}
	if got := fmt.Sprint(len(histories), histories.Index("news"), histories.Index("order:42")); got != "16 0 11" || !strings.HasSuffix(r.records.prefix, ":{15.3482}:") {
		t.Errorf("got %s, and the records at %s", got, r.records.prefix)
	}
}

func TestAURLOfTheWrongKindIsRefusedWithAdvice(t *testing.T) {
	cluster, _, _ := strings.Cut(strings.Replace(testenv.SharedRedisCluster(t), "+cluster", "", 1), "?")
	for url, want := range map[string]error{
		cluster:        errIsCluster,
		cluster + "/3": errIsCluster,
		"redis+cluster://" + testenv.PrivateRedis(t).Addr: errIsNoCluster,
	} {
		r := must(DialRedis(url, "thump", quiet))
		// A Valkey cluster may have several databases, so it refuses only the number.
		eventually(t, want.Error(), func() bool {
			return errors.Is(r.Err(), want) || strings.HasSuffix(url, "/3") && redis.HasErrorPrefix(r.Err(), "DB index")
		})
		r.Close()
	}
	for _, url := range []string{"redis+cluster://a/3", "redis+cluster://a?read_only=true", "redis+cluster://a?master_name=main", "redis+cluster://a?addr=b"} {
		if CheckRedisURL(url) == nil {
			t.Errorf("%s passes", url)
		}
	}
}

// The test moves the slot by hand, in two halves, so that it can stop where the keys are split.
func TestAPartitionWaitsWhileItsSlotMovesAndLosesNothing(t *testing.T) {
	cluster, r := openPrivateCluster(t)
	h, slot := r.Histories(roomy.ForAll())[0], 512
	from := cluster.MasterOf(r.partitions[0].prefix)
	to := cluster.MasterOf(r.records.prefix)
	for _, movedFirst := range []string{"meta", "head:a"} {
		origin, last := originOf(t, h), add(t, h, "a", "before "+movedFirst)[0]
		owner := must(to.Do("CLUSTER", "MYID"))
		must(to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", must(from.Do("CLUSTER", "MYID"))))
		must(from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", owner))
		migrate := func(keys ...any) {
			must(from.Do(append([]any{"MIGRATE", "127.0.0.1", testenv.Port(to.Addr), "", 0, 60000, "KEYS"}, keys...)...))
		}
		migrate(r.partitions[0].prefix + movedFirst)

		refusals := func() string {
			return stat(from, "errorstats", "errorstat_TRYAGAIN") + stat(from, "errorstats", "errorstat_ASK")
		}
		appended, before := make(chan Appended), refusals()
		go func() {
			for t.Context().Err() == nil {
				if results, err := h.Append(t.Context(), []model.Push{{Target: "a", Key: "during " + movedFirst}}); err == nil {
					appended <- results[0]
					return
				}
			}
		}()
		for range 10 {
			eventually(t, "Redis to refuse a script", func() bool { return refusals() != before })
			before = refusals()
		}
		add(t, r.Histories(roomy.ForAll())[1], "b", movedFirst)
		select {
		case got := <-appended:
			t.Fatalf("%+v was appended to half a partition", got)
		default:
		}

		migrate(must(from.Do("CLUSTER", "GETKEYSINSLOT", slot, 100)).([]any)...)
		must(to.Do("CLUSTER", "SETSLOT", slot, "NODE", owner))
		must(from.Do("CLUSTER", "SETSLOT", slot, "NODE", owner))
		if got := <-appended; got.Seq != last.Seq+1 || got.Prev != last.Tag || originOf(t, h) != origin || !add(t, h, "a", "before "+movedFirst)[0].Duplicate {
			t.Fatalf("%+v does not follow %+v, or a loss was declared", got, last)
		}
		from, to = to, from
	}
}

// stat returns a field of a section of INFO.
func stat(server *testenv.RedisServer, section, name string) string {
	_, rest, _ := strings.Cut(fmt.Sprint(must(server.Do("INFO", section))), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func TestAFailoverResetsOnlyThePartitionThatLostAPush(t *testing.T) {
	cluster, r := openPrivateCluster(t)
	histories, master := r.Histories(roomy.ForAll()), cluster.MasterOf(r.partitions[0].prefix)
	replica := cluster.PartnerOf(master)
	var origins []uint64
	for _, h := range histories {
		add(t, h, "a", "replicated")
		origins = append(origins, originOf(t, h))
	}
	offset := must(strconv.Atoi(stat(master, "replication", "master_repl_offset")))
	eventually(t, "the replica to catch up", func() bool { return must(strconv.Atoi(stat(replica, "replication", "slave_repl_offset"))) >= offset })
	must(replica.Do("CONFIG", "SET", "masteruser", "nobody", "masterauth", "wrong"))
	must(master.Do("CLIENT", "KILL", "TYPE", "replica"))
	add(t, histories[1], "a", "lost")
	master.Kill()

	eventually(t, "the node to say that it serves the rest", func() bool {
		return errors.Is(r.Err(), ErrSomeChannels) || cluster.MasterOf(r.partitions[0].prefix) == replica
	})
	eventually(t, "the replica to serve", func() bool {
		return !slices.ContainsFunc(histories, func(h History) bool {
			_, err := h.Heads(t.Context(), []model.Target{"a"}, Look)
			return err != nil
		})
	})
	for i, h := range histories {
		if reset := originOf(t, h) != origins[i]; reset != (i == 1) || bodies(t, h, "a", 0, 9) != "replicated" {
			t.Errorf("partition %d: reset is %v, and it has %q", i, reset, bodies(t, h, "a", 0, 9))
		}
	}
}

func TestAShardRefusesNewWorkBeforeItIsFullAndTheOthersGoOn(t *testing.T) {
	const limit = 24 << 20
	cluster, r := openPrivateCluster(t, fmt.Sprint("maxmemory ", limit))
	histories, large := r.Histories(roomy.ForAll()), strings.Repeat("x", 60<<10)
	// The first five partitions are on one shard, and fill it together.
	for i := 0; histories[i%5].Reserve(t.Context(), len(large)) == nil; i++ {
		add(t, histories[i%5], model.Target(strconv.Itoa(i)), large)
	}
	if used := must(strconv.Atoi(stat(cluster.MasterOf(r.partitions[0].prefix), "memory", "used_memory"))); used > limit*9/10 || used < limit*7/10 {
		t.Errorf("refused with %d bytes used", used)
	}
	eventually(t, "the node to say so", func() bool { return errors.Is(r.Err(), ErrFull) && errors.Is(r.Err(), ErrSomeChannels) })
	testenv.Require(t, errors.Join(histories[5].Reserve(t.Context(), len(large)), r.Reserve(t.Context(), len(large))))
}

func TestACommandThatOneShardForbidsIsNamed(t *testing.T) {
	cluster, r := openPrivateCluster(t)
	master := cluster.MasterOf(r.partitions[7].prefix)
	for _, command := range []string{"RPUSH", "ASKING"} {
		must(master.Do("ACL", "SETUSER", "default", "+@all", "-"+command))
		eventually(t, command, func() bool {
			return strings.Contains(fmt.Sprint(r.Err()), "allow "+command) && !errors.Is(r.Err(), ErrSomeChannels)
		})
	}
}

func TestAnUpgradeRaisesTheFormatOfEveryPartition(t *testing.T) {
	r := openCluster(t)
	for _, p := range r.partitions {
		testenv.Require(t, r.client.HSet(t.Context(), p.prefix+"meta", "format", 1, "epoch", 77).Err())
	}
	testenv.Require(t, r.Upgrade(t.Context()))
	for _, p := range r.partitions {
		if format := must(r.client.HGet(t.Context(), p.prefix+"meta", "format").Int()); format != Format {
			t.Errorf("%s has format %d", p.prefix, format)
		}
	}
}
