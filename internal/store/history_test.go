package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/testenv"
)

var roomy = Retention{Size: 100, Bytes: 16 << 20, TTL: time.Hour}

// eachHistory is the contract suite's way of running a test against every implementation.
func eachHistory(t *testing.T, retention Retention, test func(*testing.T, History)) {
	t.Run("memory", func(t *testing.T) { test(t, NewMemoryHistory(retention.ForAll(), 1<<30)) })
	t.Run("redis", func(t *testing.T) { test(t, openRedis(t, testenv.Namespace(t)).Histories(retention.ForAll())[0]) })
	t.Run("cluster", func(t *testing.T) { test(t, openCluster(t).Histories(retention.ForAll())[7]) })
}

// storedOverhead is what add's pushes take in a history beside their data.
const storedOverhead = int64(len(`"id":"i","data":}`))

// add appends a push for each text, which is both its key and its data.
func add(t *testing.T, h History, target model.Target, texts ...string) []Appended {
	pushes := make([]model.Push, len(texts))
	for i, text := range texts {
		pushes[i] = model.Push{Target: target, Key: text[:min(len(text), 20)], Message: model.Message{ID: "i", Data: []byte(text)}}
	}
	return must(h.Append(t.Context(), pushes))
}

func upTo(entries int) Limit { return Limit{Entries: entries, Bytes: 1 << 20} }

func bodies(t *testing.T, h History, target model.Target, after uint64, limit int) string {
	var texts []string
	for _, e := range must(h.Read(t.Context(), target, after, upTo(limit))).Entries {
		texts = append(texts, string(e.Data))
	}
	return strings.Join(texts, ",")
}

func headOf(t *testing.T, h History, target model.Target, touch Touch) Head {
	return must(h.Heads(t.Context(), []model.Target{target}, touch))[0]
}

func TestEntriesFormAChainFromTheOrigin(t *testing.T) {
	eachHistory(t, roomy, func(t *testing.T, h History) {
		const target = "a b/{c}%:中"
		at := headOf(t, h, target, Renew).Position
		appended := slices.Concat(add(t, h, target, "1 2 3", "two"), add(t, h, target, "th\nree"))
		add(t, h, "other", "x")
		page := must(h.Read(t.Context(), target, 0, upTo(10)))
		for i, e := range page.Entries {
			if !e.Follows(at) || appended[i] != (Appended{Position: e.Position, Linked: true, Prev: e.Prev}) {
				t.Fatalf("entry %d is %+v after %+v; it was appended as %+v", i, e, at, appended[i])
			}
			at = e.Position
		}
		if len(page.Entries) != 3 || page.Head.Position != at || headOf(t, h, target, Look).Position != at {
			t.Fatalf("got %+v", page)
		}
		if got := bodies(t, h, target, 1, 1) + "|" + bodies(t, h, target, 3, 9) + "|" + bodies(t, h, target, 1<<63, 9); got != "two||" {
			t.Fatalf("got %q", got)
		}
	})
}

func TestARepeatGetsTheFirstPosition(t *testing.T) {
	eachHistory(t, roomy, func(t *testing.T, h History) {
		first := add(t, h, "a", "x", "y", "x")
		again := add(t, h, "a", "y")[0]
		if first[0].Duplicate || !first[2].Duplicate || first[2].Position != first[0].Position || !again.Duplicate || again.Position != first[1].Position {
			t.Fatalf("got %+v and %+v", first, again)
		}
		if add(t, h, "b", "x")[0].Duplicate || bodies(t, h, "a", 0, 9) != "x,y" {
			t.Fatal("a key counts for another target, or a repeat was added")
		}
	})
}

func TestTheOldestEntriesGoFirst(t *testing.T) {
	for want, retention := range map[string]Retention{
		"ccc,ddd,eee": {Size: 3, Bytes: 100, TTL: time.Hour},
		"ddd,eee":     {Size: 100, Bytes: 8 + 2*storedOverhead, TTL: time.Hour},
		"":            {Size: 0, Bytes: 100, TTL: time.Hour},
	} {
		eachHistory(t, retention, func(t *testing.T, h History) {
			add(t, h, "a", "aaa", "bbb", "ccc", "ddd")
			add(t, h, "a", "eee")
			if got := bodies(t, h, "a", 1, 9); got != want || headOf(t, h, "a", Look).Seq != 5 {
				t.Fatalf("%+v keeps %q, want %q", retention, got, want)
			}
		})
	}
}

func TestAHeadOutlivesItsEntries(t *testing.T) {
	eachHistory(t, Retention{Size: 9, Bytes: 99, TTL: 50 * time.Millisecond}, func(t *testing.T, h History) {
		last := add(t, h, "a", "x")[0]
		eventually(t, "the entry to expire", func() bool { return bodies(t, h, "a", 0, 9) == "" })
		if next := add(t, h, "a", "y")[0]; next.Seq != 2 || next.Prev != last.Tag {
			t.Fatalf("%+v does not follow %+v", next, last)
		}
	})
}

func TestAPageIsBoundedInBytes(t *testing.T) {
	eachHistory(t, roomy, func(t *testing.T, h History) {
		for i := range 6 {
			add(t, h, "a", fmt.Sprint(i, strings.Repeat("x", 300<<10)))
		}
		if page := must(h.Read(t.Context(), "a", 0, upTo(100))); len(page.Entries) != 4 {
			t.Fatalf("a page has %d entries", len(page.Entries))
		}
	})
}

func TestOnlyAStoredHeadHoldsItsHorizon(t *testing.T) {
	eachHistory(t, roomy, func(t *testing.T, h History) {
		renewed, created := headOf(t, h, "renewed", Renew), headOf(t, h, "created", Create)
		eventually(t, "an unused target's horizon to move", func() bool { return headOf(t, h, "renewed", Look).Horizon > created.Horizon })
		if got := headOf(t, h, "created", Look); got.Horizon != created.Horizon || !got.Same(renewed.Position) {
			t.Fatalf("%+v became %+v", created, got)
		}
	})
}

func TestChangesListTheHeadsThatMovedUpToALimit(t *testing.T) {
	eachHistory(t, roomy, func(t *testing.T, h History) {
		var position ChangePosition
		want := func(limit int, missed bool, moved ...Moved) {
			t.Helper()
			changes := must(h.Changes(t.Context(), position, limit))
			slices.SortFunc(changes.Moved, func(a, b Moved) int { return cmp.Compare(a.Target, b.Target) })
			if changes.Missed != missed || changes.More || !slices.Equal(changes.Moved, moved) {
				t.Fatalf("got %+v, want %+v", changes, moved)
			}
			position = changes.Next
		}
		add(t, h, "a", "x")
		want(9, true)
		add(t, h, "a", "x") // a duplicate
		want(9, false)
		a, b := add(t, h, "a", "y", "z")[1], add(t, h, "b c", "x")[0]
		want(3, false, Moved{"a", a.Position}, Moved{"b c", b.Position})
		add(t, h, "a", "1", "2", "3", "4")
		want(3, true)
		a = add(t, h, "a", "5")[0]
		want(3, false, Moved{"a", a.Position})
	})
}

func TestRedisSaysWhenItsListOfChangesHasAGap(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	h, ctx := r.Histories(roomy.ForAll())[0], t.Context()
	for name, gap := range map[string]func(){
		"an older node's append":         func() { r.client.HSet(ctx, r.records.prefix+"meta", "appended", newTag()) },
		"an older node's, and then ours": func() { r.client.HSet(ctx, r.records.prefix+"meta", "appended", newTag()); add(t, h, "a", "x") },
		"trimming":                       func() { add(t, h, "a", "y"); r.client.XTrimMaxLen(ctx, r.records.prefix+"appends", 0) },
		"a flush":                        func() { r.client.Del(ctx, r.records.prefix+"meta", r.records.prefix+"appends") },
	} {
		position := must(h.Changes(ctx, ChangePosition{}, 9)).Next
		gap()
		changes := must(h.Changes(ctx, position, 9))
		if again := must(h.Changes(ctx, changes.Next, 9)); !changes.Missed || again.Missed {
			t.Errorf("after %s: got %+v and then %+v", name, changes, again)
		}
	}
}

func TestMemoryDropsTheOldestOfAllTargetsWhenFull(t *testing.T) {
	h := NewMemoryHistory(roomy.ForAll(), 3*(entryOverhead+storedOverhead+1))
	add(t, h, "a", "1")
	add(t, h, "b", "2")
	add(t, h, "a", "3", "4")
	if got := bodies(t, h, "a", 0, 9) + "|" + bodies(t, h, "b", 0, 9); got != "3,4|2" {
		t.Fatalf("kept %q", got)
	}
}

func TestMemoryKnowsAKeyForFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := NewMemoryHistory(roomy.ForAll(), 1<<20)
		add(t, h, "a", "first")
		time.Sleep(4 * time.Minute)
		add(t, h, "a", "x")
		time.Sleep(dedupeWindow - time.Second)
		if !add(t, h, "a", "x")[0].Duplicate {
			t.Error("forgotten early")
		}
		if time.Sleep(time.Second); add(t, h, "a", "x")[0].Duplicate {
			t.Error("remembered too long")
		}
	})
}

func TestRedisWritesNoKeyForAnUnusedTargetAndLetsTheOthersExpire(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	h := r.Histories(roomy.ForAll())[0]
	headOf(t, h, "unused", Renew)
	add(t, h, "a", "x")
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

func TestReadingBackwardsGivesTheNewestThatFit(t *testing.T) {
	eachHistory(t, Retention{Size: 20, Bytes: 1 << 20, TTL: time.Hour}, func(t *testing.T, h History) {
		add(t, h, "a", strings.Split("abcdefghijklmnopqrstuvwxyz", "")...)
		for _, c := range []struct {
			before uint64
			limit  Limit
			want   string
		}{
			{math.MaxUint64, upTo(3), "xyz true"},
			{26, upTo(18), "hijklmnopqrstuvwxy true"},
			{26, upTo(19), "ghijklmnopqrstuvwxy false"},
			{27, Limit{Entries: 9, Bytes: 1}, "z true"},
			{9, upTo(9), "gh false"},
			{7, upTo(9), " false"},
			{0, upTo(9), " false"},
		} {
			page, got := must(h.ReadBefore(t.Context(), "a", c.before, c.limit)), ""
			for _, e := range page.Entries {
				if got += string(e.Data); time.Since(time.UnixMilli(e.AddedAt)).Abs() > time.Hour {
					t.Errorf("%+v has no time", e)
				}
			}
			if got = fmt.Sprint(got, " ", page.Older); got != c.want {
				t.Errorf("%+v: got %q", c, got)
			}
		}
		if page := must(h.ReadBefore(t.Context(), "unused", 9, upTo(9))); len(page.Entries) > 0 || page.Older {
			t.Errorf("got %+v", page)
		}
	})
}

func TestEachTargetOfAListHasItsOwnRetention(t *testing.T) {
	retentions := map[model.Target]Retention{"long": roomy, "short": {Size: 1, Bytes: 99, TTL: time.Hour}, "brief": {Size: 9, Bytes: 99, TTL: time.Millisecond}}
	retainer := func(target model.Target) Retention { return retentions[target] }
	for name, h := range map[string]History{"memory": NewMemoryHistory(retainer, 1<<20), "redis": openRedis(t, testenv.Namespace(t)).Histories(retainer)[0]} {
		for _, data := range []string{"1", "2"} {
			m := model.Message{ID: data, Data: []byte(data)}
			must(h.Append(t.Context(), []model.Push{{Target: "long", Message: m}, {Target: "short", Message: m}, {Target: "brief", Message: m}}))
		}
		eventually(t, "the brief entries to expire", func() bool { return bodies(t, h, "brief", 0, 9) == "" })
		if got := bodies(t, h, "long", 0, 9) + "|" + bodies(t, h, "short", 0, 9); got != "1,2|2" {
			t.Errorf("%s keeps %s", name, got)
		}
	}
}

func TestMemoryCountsTheDataOfAListOnce(t *testing.T) {
	h := NewMemoryHistory(roomy.ForAll(), 1<<20)
	add(t, h, "other", "x")
	pushes := slices.Repeat([]model.Push{{Message: model.Message{ID: "p", Data: make([]byte, 256<<10)}}}, 100)
	for i := range pushes {
		pushes[i].Target = model.User(fmt.Sprint(i))
	}
	must(h.Append(t.Context(), pushes))
	if bodies(t, h, "other", 0, 9) != "x" || len(bodies(t, h, model.User("0"), 0, 9)) != 256<<10 {
		t.Error("entries were dropped")
	}
}
