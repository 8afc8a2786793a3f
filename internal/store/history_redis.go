package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/push"
)

var (
	appendScript = script("history", "append")
	readScript   = script("history", "read")
	headsScript  = script("history", "heads")
)

type redisHistory struct {
	redis     *Redis
	retention Retention
}

// History returns the namespace's histories.
func (r *Redis) History(retention Retention) History { return redisHistory{r, retention} }

func (h redisHistory) run(ctx context.Context, s *redis.Script, args ...any) ([]string, error) {
	r := h.retention
	return h.redis.run(ctx, s, append([]any{r.Size, r.Bytes, r.TTL.Milliseconds(), r.headTTL().Milliseconds()}, args...)...)
}

func (h redisHistory) Append(ctx context.Context, items []Item) ([]Appended, error) {
	args := append(make([]any, 0, 1+4*len(items)), repeatWindow.Milliseconds())
	tags := make([]uint64, len(items))
	for i, item := range items {
		tags[i] = newTag()
		args = append(args, string(item.Target), item.Key, tags[i], item.Body)
	}
	answers, err := h.run(ctx, appendScript, args...)
	if err != nil {
		return nil, err
	}
	results := make([]Appended, len(items))
	for i, answer := range answers {
		f := fields(answer)
		result := &results[i]
		result.Seq, result.Tag = f.next(), f.next()
		// The client runs a script again if the answer was lost. The item then repeats itself, and
		// what it followed is not known, so the entry has no body and must be read from history.
		if result.Repeat = result.Tag != tags[i]; f != "" {
			result.Prev, result.Body = f.next(), items[i].Body
		}
	}
	return results, nil
}

func (h redisHistory) Read(ctx context.Context, target push.Target, after uint64, limit int) (Page, error) {
	answers, err := h.run(ctx, readScript, string(target), after, limit, pageBytes)
	if err != nil {
		return Page{}, err
	}
	page := Page{Head: parseHead(answers[0])}
	for _, answer := range answers[1:] {
		f := fields(answer)
		entry := push.Entry{Position: push.Position{Seq: f.next(), Tag: f.next()}, Prev: f.next()}
		_, _ = f.next(), f.next() // when it was added, and its offset
		entry.Body = []byte(f)
		page.Entries = append(page.Entries, entry)
	}
	return page, nil
}

func (h redisHistory) Heads(ctx context.Context, targets []push.Target, touch Touch) ([]Head, error) {
	args := append(make([]any, 0, 1+len(targets)), string(touch))
	for _, target := range targets {
		args = append(args, string(target))
	}
	answers, err := h.run(ctx, headsScript, args...)
	heads := make([]Head, len(answers))
	for i, answer := range answers {
		heads[i] = parseHead(answer)
	}
	return heads, err
}

func parseHead(text string) Head {
	f := fields(text)
	return newHead(push.Position{Seq: f.next(), Tag: f.next()}, f.next(), int64(f.next()), int64(f.next()))
}

func (h redisHistory) Stamp(ctx context.Context) (string, error) {
	values, err := h.redis.client.HMGet(ctx, h.redis.prefix+"meta", "epoch", "appended").Result()
	return fmt.Sprint(values), fromRedis(err)
}
