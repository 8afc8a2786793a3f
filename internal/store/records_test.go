package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/testenv"
)

// eachRecords is the contract suite's way of running a test against every implementation.
func eachRecords(t *testing.T, test func(*testing.T, Records)) {
	t.Run("memory", func(t *testing.T) { test(t, NewMemoryRecords()) })
	t.Run("file", func(t *testing.T) { test(t, openFile(t, t.TempDir())) })
	t.Run("redis", func(t *testing.T) { test(t, openRedis(t, testenv.Namespace(t))) })
	t.Run("cluster", func(t *testing.T) { test(t, openCluster(t)) })
}

type thing struct {
	Colour string    `json:"colour"`
	Count  int       `json:"count"`
	At     time.Time `json:"at,omitzero"`
}

func things(records Records) *Table[thing] {
	return NewTable(records, Schema[thing]{Name: "thing", Indexes: func(id string, v *thing) []IndexEntry {
		return []IndexEntry{{"colour:" + v.Colour, id}, Timed("time", v.At, id)}
	}})
}

func noIndexes[T any](string, *T) []IndexEntry { return nil }

func put(t *testing.T, table *Table[thing], id string, value thing) {
	t.Helper()
	testenv.Require(t, table.Edit(t.Context(), id, func(tx *Tx[thing]) {
		tx.Put(value)
		tx.Notify()
	}))
}

func get(t *testing.T, table *Table[thing], id string) *thing {
	t.Helper()
	values, _, err := table.Get(t.Context(), id)
	testenv.Require(t, err)
	return values[0]
}

func TestIndexesFollowTheirRecords(t *testing.T) {
	eachRecords(t, func(t *testing.T, records Records) {
		table, ctx, now := things(records), t.Context(), time.Now()
		for _, id := range []string{"c", "a b", "中", "a", "gone", "moved"} {
			put(t, table, id, thing{Colour: "red", At: now})
		}
		put(t, table, "moved", thing{Colour: "red2", At: now})
		testenv.Require(t, table.Edit(ctx, "gone", (*Tx[thing]).Delete))

		got := fmt.Sprintf("%q %q %d %d %d", must(table.Range(ctx, "colour:red", "", 9)), must(table.Range(ctx, "colour:red", "a", 2)),
			must(table.Count(ctx, "colour:red")), must(table.Count(ctx, "colour:red2")), must(table.Count(ctx, "colour:none")))
		if want := `["a" "a b" "c" "中"] ["a b" "c"] 4 1 0`; got != want || get(t, table, "gone") != nil {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestConcurrentEditsLoseNothingAndStoreTheirExtrasOnce(t *testing.T) {
	eachRecords(t, func(t *testing.T, records Records) {
		var editors sync.WaitGroup
		for range 4 {
			table := things(records) // as another process would have
			for range 25 {
				editors.Go(func() {
					err := table.Edit(t.Context(), "counter", func(tx *Tx[thing]) {
						next := thing{Count: 1}
						if tx.Value != nil {
							next.Count += tx.Value.Count
						}
						tx.Put(next)
						tx.Also(table.Insert(strconv.FormatUint(newTag(), 10), thing{Colour: "extra"}))
					})
					if err != nil {
						t.Error(err)
					}
				})
			}
		}
		editors.Wait()
		table := things(records)
		if count, extras := get(t, table, "counter").Count, must(table.Count(t.Context(), "colour:extra")); count != 100 || extras != 100 {
			t.Fatalf("counted %d, with %d extras", count, extras)
		}
	})
}

func TestASweepVisitsAllThatIsDueAndNoMore(t *testing.T) {
	eachRecords(t, func(t *testing.T, records Records) {
		table := things(records)
		ids := make([]string, 2*walkPage+20)
		for i := range ids {
			ids[i] = strconv.Itoa(i)
		}
		testenv.Require(t, table.Update(t.Context(), ids, func(i int, tx *Tx[thing]) {
			tx.Put(thing{At: tx.Now.Add(time.Duration(2-i)*time.Hour + 30*time.Minute)})
		}))
		testenv.Require(t, table.Sweep(t.Context(), "time", func(_ string, tx *Tx[thing]) { tx.Delete() }, nil))
		if left := IDs(must(table.Range(t.Context(), "time", "", 9))); !slices.Equal(left, []string{"2", "1", "0"}) {
			t.Fatalf("left %q", left)
		}
	})
}

func TestAFollowerHearsOfItsTableOnly(t *testing.T) {
	eachRecords(t, func(t *testing.T, records Records) {
		ctx, cancel := context.WithCancel(t.Context())
		heard := make(chan string, 9)
		var following sync.WaitGroup
		defer following.Wait()
		defer cancel()
		following.Go(func() {
			things(records).Follow(ctx, runtest.Monitor(t).Loop("test"), func(_ context.Context, ids []string, missed bool) error {
				heard <- fmt.Sprint(ids, missed)
				return nil
			})
		})
		first := <-heard
		put(t, NewTable(records, Schema[thing]{Name: "other", Indexes: noIndexes[thing]}), "x", thing{})
		put(t, things(records), "y", thing{})
		if second := <-heard; first != "[] true" || second != "[y] false" {
			t.Fatalf("heard %s and %s", first, second)
		}
	})
}

func TestAReaderThatTheJournalLeftBehindIsTold(t *testing.T) {
	for name, open := range map[string]func(*testing.T) Records{
		"memory": func(*testing.T) Records { return NewMemoryRecords() },
		"redis":  func(t *testing.T) Records { return openRedis(t, testenv.Namespace(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			records := open(t)
			place := must(records.ReadJournal(t.Context(), JournalPosition{})).Next
			for range journalLength + 200 {
				must(records.Swap(t.Context(), []Change{{key: "k", ops: []Op{{kind: opNotify, key: "k"}}}}))
			}
			page := must(records.ReadJournal(t.Context(), place))
			if !page.Missed {
				t.Fatal("the reader was not told")
			}
			must(records.Swap(t.Context(), []Change{{key: "k", ops: []Op{{kind: opNotify, key: "new"}}}}))
			if page = must(records.ReadJournal(t.Context(), page.Next)); page.Missed || !slices.Equal(page.Keys, []string{"new"}) {
				t.Fatalf("the reader did not go on from the end, but read %d keys", len(page.Keys))
			}
		})
	}
}

func TestRedisTakesASwapThatIsRunAgainForMade(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	table := things(r)
	change := must(table.apply("a", loaded{clock: Clock{Format: Format}}, decoded[thing]{exact: true}, []edit[thing]{{id: "a", apply: func(tx *Tx[thing]) { tx.Put(thing{Count: 1}) }}}))
	rival := must(table.apply("a", loaded{clock: Clock{Format: Format}}, decoded[thing]{exact: true}, []edit[thing]{{id: "a", apply: func(tx *Tx[thing]) { tx.Put(thing{Count: 2}) }}}))
	var made []bool
	for i, c := range []Change{change, change, rival} {
		other := Change{key: fmt.Sprint("other", i), ops: []Op{{kind: opIndex, key: "others", value: fmt.Sprint(i)}}}
		made = append(made, must(r.Swap(t.Context(), []Change{c, other}))...)
	}
	if others := must(things(r).Count(t.Context(), "others")); !slices.Equal(made, []bool{true, true, true, true, false, true}) || others != 3 {
		t.Fatalf("made %v, and %d others", made, others)
	}
}
