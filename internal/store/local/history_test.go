package local

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
)

func TestMemoryDropsTheOldestOfAllTargetsWhenFull(t *testing.T) {
	h := NewMemoryHistory(storetest.Roomy.ForAll(), 3*(entryOverhead+storetest.StoredOverhead+1))
	storetest.Add(t, h, "a", "1")
	storetest.Add(t, h, "b", "2")
	storetest.Add(t, h, "a", "3", "4")
	if got := storetest.Bodies(t, h, "a", 0, 9) + "|" + storetest.Bodies(t, h, "b", 0, 9); got != "3,4|2" {
		t.Fatalf("kept %q", got)
	}
}

func TestMemoryKnowsAKeyForFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := NewMemoryHistory(storetest.Roomy.ForAll(), 1<<20)
		storetest.Add(t, h, "a", "first")
		time.Sleep(4 * time.Minute)
		storetest.Add(t, h, "a", "x")
		time.Sleep(store.DedupeWindow - time.Second)
		if !storetest.Add(t, h, "a", "x")[0].Duplicate {
			t.Error("forgotten early")
		}
		if time.Sleep(time.Second); storetest.Add(t, h, "a", "x")[0].Duplicate {
			t.Error("remembered too long")
		}
	})
}

func TestMemoryCountsTheDataOfAListOnce(t *testing.T) {
	h := NewMemoryHistory(storetest.Roomy.ForAll(), 1<<20)
	storetest.Add(t, h, "other", "x")
	pushes := slices.Repeat([]model.Push{{Message: model.Message{ID: "p", Data: make([]byte, 256<<10)}}}, 100)
	for i := range pushes {
		pushes[i].Target = model.User(fmt.Sprint(i))
	}
	storetest.Must(h.Append(t.Context(), pushes))
	if storetest.Bodies(t, h, "other", 0, 9) != "x" || len(storetest.Bodies(t, h, model.User("0"), 0, 9)) != 256<<10 {
		t.Error("entries were dropped")
	}
}
