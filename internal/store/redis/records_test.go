package redis

import (
	"fmt"
	"slices"
	"testing"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func TestAKeyOfAnotherTypeIsADamagedRecord(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	storetest.Put(t, storetest.Things(r.Records()), "good", storetest.Thing{Count: 1})
	r.client.HSet(t.Context(), r.records.prefix+"record:thing:bad", "a", "hash")
	values, _, err := storetest.Things(r.Records()).Get(t.Context(), "bad", "good")
	if err != nil || values[0] != nil || values[1].Count != 1 || r.Records().Damage().Count() != 1 || storetest.Raw(t, r.Records(), "thing:bad") != "" {
		t.Fatalf("got %+v, %v", values, err)
	}
}

func TestASwapThatIsRunAgainCountsAsMade(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	create := func(value string) store.Change {
		return store.Change{Key: "a", After: store.ETag(value), Ops: []store.Op{{Kind: store.OpPut, Key: "a", Value: value}}}
	}
	change, rival := create("1ABCDEFGHIJK{}"), create("1LMNOPQRSTUV{}")
	var made []bool
	for i, c := range []store.Change{change, change, rival} {
		other := store.Change{Key: fmt.Sprint("other", i), Ops: []store.Op{{Kind: store.OpIndex, Key: "others", Value: fmt.Sprint(i)}}}
		made = append(made, storetest.Must(r.Records().Swap(t.Context(), []store.Change{c, other}))...)
	}
	if others := storetest.Must(storetest.Things(r.Records()).Count(t.Context(), "others")); !slices.Equal(made, []bool{true, true, true, true, false, true}) || others != 3 {
		t.Fatalf("made %v, and %d others", made, others)
	}
}
