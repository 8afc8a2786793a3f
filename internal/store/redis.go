package store

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/time/rate"

	"github.com/thump/thump/internal/run"
)

// redisTimeout leaves a caller the time to answer within five seconds.
const redisTimeout = 3 * time.Second

// Redis is the store of a cluster: its [Records], and with [Redis.Histories] its histories.
type Redis struct {
	client     redis.UniversalClient
	partitions []*partition
	records    *partition // the last one, which also has the timelines
	log        *slog.Logger
	background *run.Group
	damage     *Damage

	healthMu sync.Mutex // keeps what is noted in the outage in order
	outage   run.Outage
	// Every partition finds the same fault in Redis's settings, and one line is enough.
	infoWarning, evictionWarning rate.Sometimes
}

// DialRedis returns at once and connects when needed. Its error is only for a bad URL, and never quotes it.
// The URL names a lone Redis, Sentinels or a Redis Cluster.
func DialRedis(address, namespace string, log *slog.Logger) (*Redis, error) {
	client, err := newRedisClient(strings.TrimSpace(address))
	if err != nil {
		return nil, err
	}
	r := &Redis{
		client: client, log: log, background: run.NewGroup(), damage: newDamage(log),
		outage:      run.Outage{Log: log, Down: "redis is down", Back: "redis is back", Permanent: isRefusal},
		infoWarning: rate.Sometimes{Interval: time.Minute}, evictionWarning: rate.Sometimes{Interval: time.Minute},
	}
	for _, prefix := range r.prefixes(namespace) {
		r.partitions = append(r.partitions, newPartition(r, prefix))
	}
	r.records = r.partitions[len(r.partitions)-1]
	for _, p := range r.partitions {
		r.background.Go(p.watch)
	}
	return r, nil
}

func (r *Redis) isCluster() bool {
	_, is := r.client.(*redis.ClusterClient)
	return is
}

// Close disconnects, which ends every call that is under way.
func (r *Redis) Close() {
	r.background.StopAfter(func() {
		var leaving sync.WaitGroup
		for _, p := range r.partitions {
			leaving.Go(p.signOff)
		}
		leaving.Wait()
		_ = r.client.Close()
	})
}

func fromRedis(err error) error {
	if err != nil {
		return fmt.Errorf("redis: %w", err)
	}
	return nil
}
