package task

import (
	"testing"
	"time"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/task/queue"
)

var (
	rules = Rules{RetryInterval: 30 * time.Second, MaxRetries: 5, Retention: time.Hour}
	noon  = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

func at(d time.Duration) store.Clock { return store.Clock{Now: noon.Add(d), Epoch: 1} }

func spec(t interface{ Fatal(...any) }, fields string) request {
	specs, _, err := codec.Parser{MaxData: 99}.Tasks([]byte(`{"id":"t","user":"u","data":1` + fields + `}`))
	if err != nil {
		t.Fatal(err)
	}
	specs[0].ReadAt, specs[0].Stamp = noon, model.Stamp(noon.UnixNano())
	return request{TaskSpec: specs[0], data: "1"}
}

func added(t testing.TB, fields string) (*record, delivery) {
	r, _ := rules.add(nil, spec(t, fields), noon)
	return r, delivery{message: message{Task: r, SentAt: noon, Epoch: 1}}
}

func TestTheSameAttemptIsSentAgainOnlyByWhoeverBeganIt(t *testing.T) {
	r, first := added(t, "")
	r, _ = rules.step(r, first, at(0))
	if next, then := rules.step(r, first, at(time.Second)); next != nil || then != yield {
		t.Errorf("a copy gave %+v, %v", next, then)
	}
	first.redelivered = true
	if next, then := rules.step(r, first, at(time.Second)); next != nil || then != attempt {
		t.Errorf("a redelivery gave %+v, %v", next, then)
	}
}

func TestACancelledTaskStaysDeadThroughItsTombstoneAndAfter(t *testing.T) {
	r, old := added(t, `,"delay":"300d"`)
	cancelled, _ := rules.cancel(r, "t", noon)
	tombstone := tombstoneOf(cancelled, cancelled.NextAt)
	if tombstone.exists() || tombstoneOf(tombstone, tombstone.NextAt) != nil {
		t.Fatalf("the tombstone is %+v", tombstone)
	}
	for after, stored := range map[time.Duration]*record{time.Minute: cancelled, model.Day: tombstone, tombstoneLife: nil, 301 * model.Day: nil} {
		if next, then := rules.step(stored, old, at(after)); next != nil || then != drop {
			t.Errorf("after %v: got %+v, %v", after, next, then)
		}
	}
}

func TestAMessageRestoresWhatTheStoreLost(t *testing.T) {
	r, old := added(t, `,"delay":"300d"`)
	replaced, _ := rules.add(r, spec(t, `,"delay":"9d","replace":true`), noon)
	newer := delivery{message: message{Task: replaced, SentAt: noon, Epoch: 1}}

	if next, then := rules.step(nil, old, store.Clock{Now: noon.Add(9 * model.Day), Epoch: 2}); next != r || then != wait {
		t.Errorf("after a flush: got %+v, %v", next, then)
	}
	if next, then := rules.step(r, newer, at(time.Hour)); next != replaced || then != wait {
		t.Errorf("after a rollback: got %+v, %v", next, then)
	}
	if next, then := rules.step(replaced, old, at(301*model.Day)); next != nil || then != drop {
		t.Errorf("the replaced revision gave %+v, %v", next, then)
	}
}

func TestAYearsDelayIsTakenInHopsThatCanRestoreTheRecord(t *testing.T) {
	r, old := added(t, `,"delay":"365d"`)
	if next, then := rules.step(nil, old, at(queue.MaxWait)); next != r || then != wait {
		t.Fatalf("after the longest hop, a lost record gave %+v, %v", next, then)
	}
}
