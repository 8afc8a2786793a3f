package store_test

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/local"
	"github.com/thump/thump/internal/store/storetest"
)

func TestRangesReadsManyIndexesAtOnce(t *testing.T) {
	eachRecords(t, func(t *testing.T, records store.Records) {
		table := storetest.Things(records)
		for id, colour := range map[string]string{"a": "red", "b": "red", "c": "red", "d": "blue"} {
			storetest.Put(t, table, id, storetest.Thing{Colour: colour})
		}
		got, err := table.Ranges(t.Context(), []store.Span{{"colour:red", "a", 1}, {"colour:green", "", 9}, {"colour:blue", "", 9}})
		if err != nil || !reflect.DeepEqual(got[0], []string{"b"}) || len(got[1]) > 0 || !reflect.DeepEqual(got[2], []string{"d"}) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

type slowRecords struct{ store.Records }

func (r slowRecords) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	time.Sleep(time.Second)
	return r.Records.Load(ctx, keys)
}

func TestAnEditIsNotAppliedOnceItsCallerHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := storetest.Things(slowRecords{local.NewMemoryRecords()})
		var calls sync.WaitGroup
		calls.Go(func() { storetest.Put(t, table, "first", storetest.Thing{}) })
		synctest.Wait()
		calls.Go(func() { storetest.Put(t, table, "patient", storetest.Thing{}) })
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		err := table.Edit(ctx, "hasty", func(*store.Tx[storetest.Thing]) { t.Error("the edit was applied") })
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		calls.Wait()
	})
}
