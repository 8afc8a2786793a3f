package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	loadScript = script("load")
	swapScript = script("swap")
)

// Load implements [Records].
func (r *Redis) Load(ctx context.Context, keys []string) ([]string, Clock, error) {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	answers, err := r.run(ctx, loadScript, args...)
	if err != nil {
		return nil, Clock{}, err
	}
	f := fields(answers[0])
	return answers[1:], Clock{Epoch: f.next(), Now: time.Unix(int64(f.next()), int64(f.next())*1000).UTC()}, nil
}

// Swap implements [Records].
func (r *Redis) Swap(ctx context.Context, changes []Change) ([]bool, error) {
	args := []any{stampLength, journalLength, newTag()}
	for _, change := range changes {
		args = append(args, change.key, change.before, change.after, len(change.ops))
		for _, op := range change.ops {
			args = append(args, string(op.kind), op.key, op.value)
		}
	}
	answers, err := r.run(ctx, swapScript, args...)
	made := make([]bool, len(answers))
	for i, answer := range answers {
		made[i] = answer == "made"
	}
	return made, err
}

// Range implements [Records].
func (r *Redis) Range(ctx context.Context, index, after string, limit int) ([]string, error) {
	members, err := r.client.ZRangeArgs(ctx, redis.ZRangeArgs{
		Key: r.prefix + "index:" + index, ByLex: true, Start: "(" + after, Stop: "+", Count: int64(limit),
	}).Result()
	return members, fromRedis(err)
}

// Count implements [Records].
func (r *Redis) Count(ctx context.Context, index string) (int, error) {
	count, err := r.client.ZCard(ctx, r.prefix+"index:"+index).Result()
	return int(count), fromRedis(err)
}

// News implements [Records]. Each entry of the journal names the tag of the one before, which
// shows a reader when Redis has trimmed or lost some.
func (r *Redis) News(ctx context.Context, after Bookmark) (News, error) {
	journal := r.prefix + "journal"
	latest, err := r.client.XRevRangeN(ctx, journal, "+", "-", 1).Result()
	if err != nil {
		return News{}, fromRedis(err)
	}
	end := Bookmark{id: "0-0"}
	if len(latest) > 0 {
		end = bookmarkOf(latest[0])
	}
	if after == (Bookmark{}) {
		return News{Missed: true, Next: end}, nil
	}

	streams, err := r.awaitEntries(ctx, journal, after.id)
	if errors.Is(err, redis.Nil) {
		return News{Missed: end != after, Next: end}, nil
	}
	if err != nil {
		return News{}, fromRedis(err)
	}
	news := News{Next: after}
	for _, entry := range streams[0].Messages {
		keys, _ := entry.Values["keys"].(string)
		news.Keys = append(news.Keys, strings.Split(keys, "\n")...)
		news.Missed = news.Missed || entry.Values["prev"] != news.Next.tag
		news.Next = bookmarkOf(entry)
	}
	return news, nil
}

// awaitEntries returns as soon as ctx ends, which go-redis does not. The read then ends by itself.
func (r *Redis) awaitEntries(ctx context.Context, journal, after string) ([]redis.XStream, error) {
	ctx, cancel := context.WithTimeout(ctx, journalWait+redisTimeout)
	defer cancel()
	answered := make(chan *redis.XStreamSliceCmd, 1)
	r.crew.Go(func(context.Context) {
		answered <- r.client.XRead(ctx, &redis.XReadArgs{Streams: []string{journal, after}, Count: 100, Block: journalWait})
	})
	select {
	case answer := <-answered:
		return answer.Result()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func bookmarkOf(entry redis.XMessage) Bookmark {
	tag, _ := entry.Values["tag"].(string)
	return Bookmark{id: entry.ID, tag: tag}
}
