package redis

import (
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func TestRedisSaysWhenItsListOfChangesHasAGap(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	h, ctx := r.Histories(storetest.Roomy.ForAll())[0], t.Context()
	for name, gap := range map[string]func(){
		"trimming, and then an append": func() {
			storetest.Add(t, h, "a", "v")
			r.client.XTrimMaxLen(ctx, r.records.prefix+"appends", 0)
			storetest.Add(t, h, "a", "x")
		},
		"trimming": func() { storetest.Add(t, h, "a", "y"); r.client.XTrimMaxLen(ctx, r.records.prefix+"appends", 0) },
		"a flush":  func() { r.client.Del(ctx, r.records.prefix+"meta", r.records.prefix+"appends") },
	} {
		position := storetest.Must(h.Changes(ctx, store.ChangePosition{}, 9)).Next
		gap()
		changes := storetest.Must(h.Changes(ctx, position, 9))
		if again := storetest.Must(h.Changes(ctx, changes.Next, 9)); !changes.Missed || again.Missed {
			t.Errorf("after %s: got %+v and then %+v", name, changes, again)
		}
	}
}

func TestRedisWritesNoKeyForAnUnusedTargetAndLetsTheOthersExpire(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	h := r.Histories(storetest.Roomy.ForAll())[0]
	storetest.HeadOf(t, h, "unused", store.Renew)
	storetest.Add(t, h, "a", "x")
	want := map[string]time.Duration{"meta": 0, "witnesses": 0, "appends": 0, "head:a": 31 * time.Hour, "log:a": time.Hour, "id:a\tx": 5 * time.Minute}
	keys := r.client.Keys(t.Context(), r.records.prefix+"*").Val()
	for _, key := range keys {
		ttl, known := want[strings.TrimPrefix(key, r.records.prefix)]
		if got := r.client.PTTL(t.Context(), key).Val(); !known || got > ttl || got < ttl-time.Minute {
			t.Errorf("%q lives for %v, want %v", key, got, ttl)
		}
	}
	if len(keys) != len(want) {
		t.Errorf("the keys are %q", keys)
	}
}
