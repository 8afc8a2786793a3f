package store

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.etcd.io/bbolt"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/testenv"
)

// The literals in this file are format 1. They must keep opening in every release.

const storedThing = `1ABCDEFGHIJK{"colour":"red","count":3}` + "\n"

func wantStoredThing(t *testing.T, records Records) {
	t.Helper()
	table := things(records)
	_, clock, err := table.Get(t.Context(), "a")
	if got := get(t, table, "a"); err != nil || clock.Epoch != 77 || *got != (thing{Colour: "red", Count: 3}) ||
		must(table.Range(t.Context(), "colour:red", "", 9))[0] != "a" || must(table.Count(t.Context(), "colour:red")) != 1 {
		t.Fatalf("got %+v in epoch %d, %v", got, clock.Epoch, err)
	}
}

func wantNewer(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Fatalf("got %v", err)
	}
}

func TestRedisKeysOfFormatOneOpenAndNewerOnesAreRefused(t *testing.T) {
	ctx, r := t.Context(), openRedis(t, testenv.Namespace(t))
	r.client.HSet(ctx, r.records.prefix+"meta", "format", "1", "epoch", "77")
	r.client.Set(ctx, r.records.prefix+"record:thing:a", storedThing, 0)
	r.client.ZAdd(ctx, r.records.prefix+"index:colour:red", redis.Z{Member: "a"})
	r.client.Set(ctx, r.records.prefix+"head:news", "5 55 40 1800000000000", 0)
	r.client.RPush(ctx, r.records.prefix+"log:news", `5 55 44 9800000000000 22 "id":"x","data":1}`)
	r.client.Set(ctx, r.records.prefix+"id:news\tx", "5 55", 0)

	wantStoredThing(t, r)
	h := r.Histories(roomy.ForAll())[0]
	e := must(h.Read(ctx, "news", 4, upTo(1))).Entries[0]
	if !e.Follows(model.Position{Seq: 4, Tag: 44}) || e.ID != "x" || string(e.Data) != "1" || add(t, h, "news", "x")[0].Position != e.Position {
		t.Fatalf("got %+v", e)
	}

	r.client.Set(ctx, r.records.prefix+"record:thing:a", "2"+storedThing[1:], 0)
	wantNewer(t, things(r).Edit(ctx, "a", (*Tx[thing]).Delete), "has version 2")
	r.client.HSet(ctx, r.records.prefix+"meta", "format", Format+1)
	_, err := h.Append(ctx, []model.Push{{Target: "news", Key: "y"}})
	wantNewer(t, err, "has format 3")
}

func formatOf(t *testing.T, records Records) int {
	_, clock, err := records.Load(t.Context(), nil)
	testenv.Require(t, err)
	return clock.Format
}

func TestRedisKeepsItsFormatUntilItIsUpgradedEvenIfItIsEmptied(t *testing.T) {
	if format := formatOf(t, openRedis(t, testenv.Namespace(t))); format != Format {
		t.Errorf("a new namespace has format %d", format)
	}
	r := openReleasedRedis(t)
	r.client.Del(t.Context(), r.records.prefix+"meta")
	if format := formatOf(t, r); format != 1 {
		t.Errorf("an emptied Redis has format %d", format)
	}
	testenv.Require(t, r.Upgrade(t.Context()))
	if format := formatOf(t, r); format != Format {
		t.Errorf("an upgraded Redis has format %d", format)
	}
}

// openReleasedRedis opens a namespace of format 1.
func openReleasedRedis(t *testing.T) *Redis {
	namespace := testenv.Namespace(t)
	client := redis.NewClient(must(redis.ParseURL(testenv.Redis(t))))
	defer client.Close()
	testenv.Require(t, client.HSet(t.Context(), namespace+":meta", "format", "1", "epoch", "77").Err())
	r := openRedis(t, namespace)
	eventually(t, "the first probe", func() bool { return r.Err() == nil })
	return r
}

func writeFile(t *testing.T, format string) (dir string) {
	dir = t.TempDir()
	db := must(bbolt.Open(dir+"/thump.db", 0o600, nil))
	defer db.Close()
	testenv.Require(t, db.Update(func(tx *bbolt.Tx) error {
		for name, pairs := range map[string]map[string]string{
			"meta":    {"format": format, "epoch": "77"},
			"records": {"thing:a": storedThing},
			"index":   {"colour:red\x00a": ""},
			"counts":  {"colour:red": "1"},
		} {
			bucket := must(tx.CreateBucket([]byte(name)))
			for key, value := range pairs {
				testenv.Require(t, bucket.Put([]byte(key), []byte(value)))
			}
		}
		return nil
	}))
	return dir
}

func TestAFileOfFormatOneOpensAndANewerOneIsRefused(t *testing.T) {
	f := openFile(t, writeFile(t, "1"))
	wantStoredThing(t, f)
	testenv.Require(t, f.db.View(func(tx *bbolt.Tx) error {
		if found := getNumber(tx.Bucket(metaBucket), "format"); found != Format {
			t.Errorf("the file has format %d once it is opened", found)
		}
		return nil
	}))
	_, err := OpenFile(writeFile(t, "3"), quiet)
	wantNewer(t, err, "has format 3")
}

func TestABadRedisURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{"localhost:6379", "redis://:hunter2@host:port", "redis://:12/hunter2@host", "redis://:hunter2@host?typo=1"} {
		if _, err := DialRedis(url, "thump", quiet); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
