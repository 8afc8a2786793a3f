package store_test

import (
	"strings"
	"testing"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

// An older and a newer release's idea of one table.
type (
	olderPart struct {
		Size int `json:"size"`
	}
	older struct {
		Count int            `json:"count,omitempty"`
		Part  *olderPart     `json:"part,omitempty"`
		Tally map[string]int `json:"tally,omitempty"`
	}
)

const newerRecord = `1ABCDEFGHIJK{"count":1,"part":{"size":2,"shape":"<round>"},"tally":{"a":1,"b":2},"big":18446744073709551615}`

func TestUnknownFieldsSurviveARewrite(t *testing.T) {
	for want, change := range map[string]func(*store.Tx[older]){
		`{"big":18446744073709551615,"part":{"shape":"<round>","size":3},"tally":{"b":2}}`: func(tx *store.Tx[older]) {
			tx.Put(older{Part: &olderPart{Size: 3}, Tally: map[string]int{"b": 2}})
		},
		`{"big":18446744073709551615,"count":2}`: func(tx *store.Tx[older]) { tx.Put(older{Count: 2}) },
		`{"count":2}`: func(tx *store.Tx[older]) {
			tx.Delete()
			tx.Put(older{Count: 2})
		},
	} {
		eachRecords(t, func(t *testing.T, records store.Records) {
			storetest.Must(records.Swap(t.Context(), []store.Change{{Key: "r:a", Ops: []store.Op{{Kind: store.OpPut, Key: "r:a", Value: newerRecord}}}}))
			testenv.Require(t, store.NewTable(records, store.Schema[older]{Name: "r"}).Edit(t.Context(), "a", change))
			values, _, err := records.Load(t.Context(), []string{"r:a"})
			if err != nil || strings.TrimSpace(values[0][store.ETagLength:]) != want {
				t.Errorf("got %s, %v, want %s", values, err, want)
			}
		})
	}
}

func TestAnOlderRecordIsUpgradedAsItIsReadAndStoredByAnyUpdate(t *testing.T) {
	eachRecords(t, func(t *testing.T, records store.Records) {
		ctx, older := t.Context(), storetest.Things(records)
		storetest.Put(t, older, "kept", storetest.Thing{Colour: "red", Count: 1})
		storetest.Put(t, older, "deleted", storetest.Thing{Colour: "red"})
		newer := store.NewTable(records, store.Schema[storetest.Thing]{
			Name: "thing", Version: 2,
			Indexes: func(id string, _ *storetest.Thing) []store.IndexEntry {
				return []store.IndexEntry{{Index: "all", Member: id}}
			},
			Upgrade: func(id string, v *storetest.Thing) []store.IndexEntry {
				v.Count *= 10
				return []store.IndexEntry{{Index: "colour:" + v.Colour, Member: id}}
			},
		})
		if got := storetest.Get(t, newer, "kept"); got.Count != 10 || storetest.Get(t, older, "kept").Count != 1 {
			t.Fatalf("read %+v, or the read changed the record", got)
		}

		testenv.Require(t, newer.Edit(ctx, "deleted", (*store.Tx[storetest.Thing]).Delete))
		for range 2 {
			testenv.Require(t, newer.Edit(ctx, "kept", func(*store.Tx[storetest.Thing]) {}))
		}
		counts := storetest.Must(records.Counts(ctx, []string{"colour:red", "all"}))
		if got := storetest.Get(t, newer, "kept"); got.Count != 10 || counts[0] != 0 || counts[1] != 1 {
			t.Fatalf("stored %+v, and the indexes have %v members", got, counts)
		}
		_, _, err := older.Get(ctx, "kept")
		storetest.WantNewer(t, err, "has version 2")
	})
}
