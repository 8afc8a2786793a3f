package store_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func TestAnUnreadableRecordHoldsUpNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		value    string
		setAside bool
	}{
		"garbage":         {"garbage", true},
		"cut short":       {`1ABCDEFGHIJK{"colour":`, true},
		"a wrong type":    {`1ABCDEFGHIJK{"count":"three"}`, true},
		"a newer version": {`2ABCDEFGHIJK{}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			eachRecords(t, func(t *testing.T, records store.Records) {
				table, ctx := storetest.Things(records), t.Context()
				for i, id := range []string{"bad", "a", "b"} {
					storetest.Put(t, table, id, storetest.Thing{Colour: "red", At: time.Unix(int64(i), 0)})
				}
				storetest.Plant(t, records, "thing:bad", c.value)
				for range 2 {
					testenv.Require(t, deleteDue(ctx, table))
				}

				left, kept := store.IDs(storetest.Must(table.Range(ctx, "time", "", 9))), "thing:bad"
				if c.setAside {
					kept = "damaged:" + kept
				}
				if slices.Equal(left, []string{"bad"}) == c.setAside || len(left) > 1 || storetest.Raw(t, records, kept) != c.value || records.Damage().Count() == 0 {
					t.Errorf("left %q, kept %q and counted %d", left, storetest.Raw(t, records, kept), records.Damage().Count())
				}
				err := table.Edit(ctx, "bad", func(tx *store.Tx[storetest.Thing]) { tx.Put(storetest.Thing{}) })
				if errors.Is(err, store.ErrUnreadable) == c.setAside {
					t.Errorf("writing it again gave %v", err)
				}
			})
		})
	}
}

func TestASubstituteTakesTheDamagedRecordsPlace(t *testing.T) {
	eachRecords(t, func(t *testing.T, records store.Records) {
		table := store.NewTable(records, store.Schema[storetest.Thing]{Name: "thing", Substitute: func(time.Time) storetest.Thing { return storetest.Thing{Count: 7} }})
		storetest.Plant(t, records, "thing:a", "garbage")
		if first, stored := storetest.Get(t, table, "a"), storetest.Get(t, storetest.Things(records), "a"); first.Count != 7 || stored.Count != 7 {
			t.Fatalf("got %+v and then %+v", first, stored)
		}
	})
}

// measured notes the most bytes of one load or swap.
type measured struct {
	store.Records
	most int
}

func (m *measured) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	values, clock, err := m.Records.Load(ctx, keys)
	m.most = max(m.most, len(strings.Join(values, "")))
	return values, clock, err
}

func (m *measured) Swap(ctx context.Context, changes []store.Change) ([]bool, error) {
	size := 0
	for _, change := range changes {
		size += change.Size()
	}
	m.most = max(m.most, size)
	return m.Records.Swap(ctx, changes)
}

func TestLoadsAndSwapsAreBoundedInBytes(t *testing.T) {
	eachRecords(t, func(t *testing.T, records store.Records) {
		m, large := &measured{Records: records}, strings.Repeat("x", 256<<10)
		table, ids := store.NewTable(m, store.Schema[storetest.Thing]{Name: "thing"}), strings.Split("abcdefghijklmnopqrst", "")
		for range 2 {
			testenv.Require(t, table.Update(t.Context(), ids, func(i int, tx *store.Tx[storetest.Thing]) {
				tx.Put(storetest.Thing{Colour: large, Count: cmp.Or(tx.Value, &storetest.Thing{}).Count + i})
			}))
		}
		values, _, err := table.Get(t.Context(), ids...)
		testenv.Require(t, err)
		for i, value := range values {
			if value.Count != 2*i {
				t.Errorf("record %d has %d", i, value.Count)
			}
		}
		if m.most > store.BatchBytes+2*len(large) {
			t.Errorf("one round trip carried %d bytes", m.most)
		}
	})
}
