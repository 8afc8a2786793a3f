package redis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func TestTimelinesLeaveNoKeyBehindAndOutliveADamagedOne(t *testing.T) {
	r := openPrivateRedis(t)
	testenv.Require(t, r.client.Set(t.Context(), r.records.prefix+"timeline:ann", "damaged", 0).Err())
	storetest.Note(t, r.Timelines(store.TimelineLimits{TTL: 100 * time.Millisecond, Bytes: 1 << 20}), "ann", 3)
	storetest.Eventually(t, "the keys to expire", func() bool { return len(storetest.Must(r.client.Keys(t.Context(), "*timeline*").Result())) == 0 })
}

func TestTimelinesTakeLittleOfRedisAndGiveWayWhenItFills(t *testing.T) {
	const limit = 20 << 20
	r := openPrivateRedis(t, fmt.Sprint("maxmemory ", limit))
	timelines := r.Timelines(store.TimelineLimits{TTL: time.Hour, Bytes: 1 << 30})
	taken := func() (bytes int64) {
		for _, key := range storetest.Must(r.client.Keys(t.Context(), "*timeline*").Result()) {
			bytes += storetest.Must(r.client.MemoryUsage(t.Context(), key, 0).Result())
		}
		return bytes
	}
	testenv.Require(t, r.records.probe(t.Context()))
	for i := range 2000 {
		storetest.Note(t, timelines, fmt.Sprint("user", i), 2)
	}
	if bytes := taken(); bytes > limit/20 || bytes < limit/60 {
		t.Errorf("timelines take %d of %d bytes", bytes, limit)
	}

	for i := 0; r.records.memory.spare(1) > 0; i++ {
		testenv.Require(t, r.client.Set(t.Context(), fmt.Sprint("work", i), strings.Repeat("x", 100<<10), 0).Err())
		testenv.Require(t, r.records.probe(t.Context()))
	}
	testenv.Require(t, r.Records().Reserve(t.Context(), 1000))
	storetest.Note(t, timelines, "late", 1)
	if users := storetest.Must(r.client.ZCard(t.Context(), r.records.prefix+"timelines").Result()); users > 200 || len(storetest.Must(timelines.Read(t.Context(), "late"))) > 0 {
		t.Errorf("%d timelines are left, or one was added", users)
	}
}
