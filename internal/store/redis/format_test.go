package redis

import (
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

// The literals in this file are format 1. They must keep opening in every release.

func TestRedisKeysOfFormatOneOpenAndNewerOnesAreRefused(t *testing.T) {
	ctx, r := t.Context(), openRedis(t, testenv.Namespace(t))
	r.client.HSet(ctx, r.records.prefix+"meta", "format", "1", "epoch", "77")
	r.client.Set(ctx, r.records.prefix+"record:thing:a", storetest.StoredThing, 0)
	r.client.ZAdd(ctx, r.records.prefix+"index:colour:red", goredis.Z{Member: "a"})
	r.client.Set(ctx, r.records.prefix+"head:news", "5 55 40 1800000000000", 0)
	r.client.RPush(ctx, r.records.prefix+"log:news", `5 55 44 9800000000000 22 "id":"x","data":1}`)
	r.client.Set(ctx, r.records.prefix+"id:news\tx", "5 55", 0)

	storetest.WantStoredThing(t, r)
	h := r.Histories(storetest.Roomy.ForAll())[0]
	e := storetest.Must(h.Read(ctx, "news", 4, storetest.UpTo(1))).Entries[0]
	if !e.Follows(model.Position{Seq: 4, Tag: 44}) || e.ID != "x" || string(e.Data) != "1" || storetest.Add(t, h, "news", "x")[0].Position != e.Position {
		t.Fatalf("got %+v", e)
	}

	r.client.Set(ctx, r.records.prefix+"record:thing:a", "2"+storetest.StoredThing[1:], 0)
	storetest.WantNewer(t, storetest.Things(r).Edit(ctx, "a", (*store.Tx[storetest.Thing]).Delete), "has version 2")
	r.client.HSet(ctx, r.records.prefix+"meta", "format", store.Format+1)
	_, err := h.Append(ctx, []model.Push{{Target: "news", Key: "y"}})
	storetest.WantNewer(t, err, "has format 3")
}

func formatOf(t *testing.T, records store.Records) int {
	_, clock, err := records.Load(t.Context(), nil)
	testenv.Require(t, err)
	return clock.Format
}

func TestRedisKeepsItsFormatUntilItIsUpgradedEvenIfItIsEmptied(t *testing.T) {
	if format := formatOf(t, openRedis(t, testenv.Namespace(t))); format != store.Format {
		t.Errorf("a new namespace has format %d", format)
	}
	r := openReleasedRedis(t)
	r.client.Del(t.Context(), r.records.prefix+"meta")
	if format := formatOf(t, r); format != 1 {
		t.Errorf("an emptied Redis has format %d", format)
	}
	testenv.Require(t, r.Upgrade(t.Context()))
	if format := formatOf(t, r); format != store.Format {
		t.Errorf("an upgraded Redis has format %d", format)
	}
}

// openReleasedRedis opens a namespace of format 1.
func openReleasedRedis(t *testing.T) *Store {
	namespace := testenv.Namespace(t)
	client := goredis.NewClient(storetest.Must(goredis.ParseURL(testenv.Redis(t))))
	defer client.Close()
	testenv.Require(t, client.HSet(t.Context(), namespace+":meta", "format", "1", "epoch", "77").Err())
	r := openRedis(t, namespace)
	storetest.Eventually(t, "the first probe", func() bool { return r.Err() == nil })
	return r
}

func TestABadRedisURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{"localhost:6379", "redis://:hunter2@host:port", "redis://:12/hunter2@host", "redis://:hunter2@host?typo=1"} {
		if _, err := Dial(url, "thump", storetest.Quiet); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
