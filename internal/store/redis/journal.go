package redis

import (
	"context"
	"errors"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/store"
)

// ReadJournal notices entries that Redis has trimmed or lost, because each names the tag of the one before.
func (r records) ReadJournal(ctx context.Context, after store.JournalPosition) (store.JournalPage, error) {
	journal := r.partition.prefix + "journal"
	latest, err := r.partition.store.client.XRevRangeN(ctx, journal, "+", "-", 1).Result()
	if err != nil {
		return store.JournalPage{}, fromRedis(err)
	}
	end := store.JournalPosition{ID: "0-0"}
	if len(latest) > 0 {
		end = journalPositionOf(latest[0])
	}
	if after == (store.JournalPosition{}) {
		return store.JournalPage{Missed: true, Next: end}, nil
	}

	streams, err := r.awaitEntries(ctx, journal, after.ID)
	if errors.Is(err, goredis.Nil) {
		return store.JournalPage{Missed: end != after, Next: end}, nil
	}
	if err != nil {
		return store.JournalPage{}, fromRedis(err)
	}
	page := store.JournalPage{Next: after}
	for _, entry := range streams[0].Messages {
		keys, _ := entry.Values["keys"].(string)
		page.Keys = append(page.Keys, strings.Split(keys, "\n")...)
		if entry.Values["prev"] != page.Next.Tag {
			// From the end, since the oldest entry that is left will soon be trimmed too.
			return store.JournalPage{Missed: true, Next: end}, nil
		}
		page.Next = journalPositionOf(entry)
	}
	return page, nil
}

// awaitEntries returns as soon as ctx ends, which go-redis does not. The read then ends by itself.
func (r records) awaitEntries(ctx context.Context, journal, after string) ([]goredis.XStream, error) {
	ctx, cancel := context.WithTimeout(ctx, store.JournalWait+callTimeout)
	defer cancel()
	answered := make(chan *goredis.XStreamSliceCmd, 1)
	r.partition.store.background.Go(func(context.Context) {
		answered <- r.partition.store.client.XRead(ctx, &goredis.XReadArgs{Streams: []string{journal, after}, Count: 100, Block: store.JournalWait})
	})
	select {
	case answer := <-answered:
		return answer.Result()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func journalPositionOf(entry goredis.XMessage) store.JournalPosition {
	tag, _ := entry.Values["tag"].(string)
	return store.JournalPosition{ID: entry.ID, Tag: tag}
}
