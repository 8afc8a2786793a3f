package redis

import (
	"context"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/store"
)

var (
	loadScript    = script("load")
	countsScript  = script("counts")
	upgradeScript = script("upgrade")
)

// Load implements [store.Records].
func (r *Store) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	args := append(make([]any, 0, 1+len(keys)), store.BatchBytes)
	for _, key := range keys {
		args = append(args, key)
	}
	answers, err := r.records.run(ctx, loadScript, args...)
	if err != nil {
		return nil, store.Clock{}, err
	}
	f := fields(answers[0])
	return answers[1:], store.Clock{Format: int(f.next()), Epoch: f.next(), Now: time.Unix(int64(f.next()), int64(f.next())*1000).UTC()}, nil
}

// Upgrade implements [store.Records]. The records' partition is the last, so once it has the format all do.
func (r *Store) Upgrade(ctx context.Context) error {
	for _, p := range r.partitions {
		if _, err := p.run(ctx, upgradeScript); err != nil {
			return err
		}
	}
	return nil
}

// Damage implements [store.Records].
func (r *Store) Damage() *store.Damage { return r.damage }

// Ranges implements [store.Records].
func (r *Store) Ranges(ctx context.Context, spans []store.Span) ([][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	pipeline, answers := r.client.Pipeline(), make([]*goredis.StringSliceCmd, len(spans))
	for i, span := range spans {
		answers[i] = pipeline.ZRangeArgs(ctx, goredis.ZRangeArgs{
			Key: r.records.prefix + "index:" + span.Index, ByLex: true, Start: "(" + span.After, Stop: "+", Count: int64(span.Limit),
		})
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return nil, fromRedis(err)
	}
	members := make([][]string, len(spans))
	for i, answer := range answers {
		members[i] = answer.Val()
	}
	return members, nil
}

// Counts implements [store.Records].
func (r *Store) Counts(ctx context.Context, indexes []string) ([]int, error) {
	args := make([]any, len(indexes))
	for i, index := range indexes {
		args[i] = index
	}
	answers, err := r.records.run(ctx, countsScript, args...)
	counts := make([]int, len(answers))
	for i, answer := range answers {
		counts[i], _ = strconv.Atoi(answer)
	}
	return counts, err
}

// Reserve implements [store.Records].
func (r *Store) Reserve(ctx context.Context, bytes int) error { return r.records.reserve(ctx, bytes) }
