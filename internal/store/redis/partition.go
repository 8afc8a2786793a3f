package redis

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/batch"
	"github.com/thump/thump/internal/store"
)

// A partition is the keys with one prefix. It is a store in itself, with its own format, epoch,
// count of pushes and health, and a script stays within one. A lone Redis has one partition. A
// Redis Cluster has sixteen, each in one slot, so each moves and fails over as a whole.
type partition struct {
	redis   *Store
	prefix  string
	keys    []string // what every script declares; see eval
	witness witness
	memory  memory

	probing     batch.Group[struct{}, struct{}]
	health      atomic.Pointer[health] // nil before the first check has ended
	infoAllowed atomic.Bool
	server      atomic.Value // the run id of the Redis that had it at the last probe
	// format is what it had at the last probe. A Redis that was emptied gets it again, so that
	// older nodes are not shut out in the middle of an upgrade.
	format atomic.Int64
}

// hashTags put partition n in slot 1024n + 512. Evenly spaced slots give each shard its share,
// which sixteen slots at random would not. The tags are a part of the stored format.
var hashTags = []string{
	"0.19950", "1.18099", "2.41321", "3.2413", "4.28226", "5.4192", "6.54", "7.10543",
	"8.42822", "9.14287", "10.11190", "11.10859", "12.8414", "13.7238", "14.44949", "15.3482",
}

func (r *Store) prefixes(namespace string) (prefixes []string) {
	if !r.isCluster() {
		return []string{namespace + ":"}
	}
	for _, tag := range hashTags {
		prefixes = append(prefixes, namespace+":{"+tag+"}:")
	}
	return prefixes
}

func newPartition(r *Store, prefix string) *partition {
	p := &partition{redis: r, prefix: prefix, keys: []string{prefix + "meta", prefix + "none"}, witness: witness{id: model.NewID()}}
	p.format.Store(store.Format)
	p.infoAllowed.Store(true)
	p.probing.Flush = func(ctx context.Context, _ []struct{}) ([]struct{}, error) { return nil, p.probeOnce(ctx) }
	return p
}

// retryPause is the wait between two tries while a slot moves, or the nodes check what survived a restart.
const retryPause = 50 * time.Millisecond

// run runs a script that starts with the prelude, unless Redis does not allow a command.
func (p *partition) run(ctx context.Context, s *goredis.Script, args ...any) ([]string, error) {
	if err := p.err(); errors.Is(err, errDenied) {
		return nil, err
	}
	return p.runUnchecked(ctx, s, args...)
}

func (p *partition) runUnchecked(ctx context.Context, s *goredis.Script, args ...any) ([]string, error) {
	answer, err := p.eval(ctx, s, append([]any{store.Format, p.format.Load(), store.NewTag()}, args...)...)
	if goredis.HasErrorPrefix(err, "FORMAT ") {
		_, found, _ := strings.Cut(err.Error(), "FORMAT ")
		return nil, store.NewerFormat("the data in Redis", found)
	}
	return answer, fromRedis(err)
}

// eval waits while the partition's slot moves. Its keys are then split between two servers, and a
// script, which builds their names itself, would take those on the other for missing. So each
// script declares two keys, of which the second never exists. Redis refuses such a command on
// both servers until the move has ended.
func (p *partition) eval(ctx context.Context, s *goredis.Script, args ...any) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	for {
		answer, err := s.Run(ctx, p.redis.client, p.keys, args...).StringSlice()
		if err == nil || !isMoving(err) || !run.Sleep(ctx, retryPause) {
			return answer, err
		}
	}
}

func isMoving(err error) bool {
	_, ask := goredis.IsAskError(err)
	_, moved := goredis.IsMovedError(err)
	return ask || moved || goredis.IsTryAgainError(err)
}
