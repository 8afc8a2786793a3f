package stream

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/cluster/relay"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
)

const awhile = 10 * time.Second

func TestTheBusIsPutInOrderWithoutReadingHistory(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		c, bus := r.subscribe(""), r.publish("a", "b", "c")
		r.pass(bus[2], bus[1])
		c.wantAfter(gapWait/2, "")
		r.pass(bus[0])
		c.wantAfter(awhile, "a b c")
		if reads := run.CounterValue(r.Metrics.HistoryReads); reads != 0 {
			t.Errorf("history was read %v times", reads)
		}
	})
}

func TestAGapIsFilledFromHistoryAndTheLatePushDropped(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		c, bus := r.subscribe(""), r.publish("a", "b", "c")
		r.pass(bus[0], bus[2])
		c.wantAfter(2*gapWait, "a b c")
		r.pass(bus[1])
		c.wantAfter(awhile, "a b c")
	})
}

func TestALostLastPushIsFoundByTheHeadCheck(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		c := r.subscribe("")
		r.publish("a")
		c.wantAfter(run.Timers.HeadCheck+2*gapWait, "a")
	})
}

func TestARepeatAnnouncesWhatTheFirstTryCouldNot(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		c := r.subscribe("")
		c.wantAfter(time.Millisecond, "")
		r.failing.Store(true)
		r.publish("a")
		r.failing.Store(false)
		r.pass(r.publish("a")...)
		c.wantAfter(2*gapWait, "a")
	})
}

func TestALateBurstLargerThanHistoryIsNoLoss(t *testing.T) {
	withRig(t, 2, func(r *rig) {
		c, bus := r.subscribe(""), r.publish("a", "b", "c", "d", "e")
		r.pass(bus[2:]...)
		c.wantAfter(time.Second, "")
		r.pass(bus[:2]...)
		c.wantAfter(awhile, "a b c d e")
	})
}

func TestARealLossIsAResetThatKeepsAllItCan(t *testing.T) {
	withRig(t, 2, func(r *rig) {
		c, bus := r.subscribe(""), r.publish("a", "b", "c", "d", "e", "f")
		r.pass(bus[0], bus[2], bus[3])
		c.wantAfter(awhile, "a reset c d e f")
		r.pass(bus[1])
		r.pass(r.publish("g")...)
		c.wantAfter(awhile, "a reset c d e f g")
	})
}

func TestAnEmptiedStoreIsOneReset(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		c := r.subscribe("")
		r.pass(r.publish("a", "b")...)
		r.history.Store(emptyHistory(100))
		r.pass(r.publish("x", "y", "z")...) // with the numbers of a and b again
		c.wantAfter(awhile, "a b reset x y z")
		r.history.Store(emptyHistory(100))
		c.wantAfter(awhile, "a b reset x y z reset")
	})
}

func TestResuming(t *testing.T) {
	withRig(t, 3, func(r *rig) {
		origin := r.subscribe("").leave()
		bus := r.publish("a", "b")
		r.subscribe(origin).wantAfter(0, "a b")
		r.pass(r.publish("c", "d")...)
		r.subscribe(news.Cursor(bus[0].Entry.Position)).wantAfter(0, "b c d")
		r.subscribe(origin).wantAfter(0, "reset")

		for _, unknown := range []string{
			"nonsense",
			model.Target("other").Cursor(bus[1].Entry.Position),
			news.Cursor(model.Position{Seq: 4, Tag: 1}),
			news.Cursor(model.Position{Seq: 1 << 63, Tag: 1}),
		} {
			r.subscribe(unknown).wantAfter(awhile, "reset")
		}
		r.subscribe(news.Cursor(bus[1].Entry.Position)).wantAfter(0, "c d")
		time.Sleep(11 * time.Minute)
		r.subscribe(news.Cursor(bus[1].Entry.Position)).wantAfter(0, "reset")
	})
}

func TestACursorAheadOfThisNodeWaitsForIt(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		r.subscribe("")
		bus := r.publish("a", "b", "c")
		c := r.subscribe(news.Cursor(bus[1].Entry.Position))
		r.pass(bus[0])
		c.wantAfter(awhile, "c")
	})
}

func TestManyWhoResumeShareOneRead(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		since := news.Cursor(r.publish("a", "b", "c")[0].Entry.Position)
		for range 200 {
			defer r.subscribe(since).wantAfter(0, "b c")
		}
		r.readers[0].wantAfter(time.Second, "b c")
		if reads := run.CounterValue(r.Metrics.HistoryReads); reads != 1 {
			t.Errorf("history was read %v times", reads)
		}
	})
}

func TestAQuietChannelGivesNoResetForADayAfterItsLastSubscriber(t *testing.T) {
	for _, ids := range [][]string{nil, {"a"}} {
		withRig(t, 100, func(r *rig) {
			r.publish(ids...)
			c := r.subscribe("")
			c.wantAfter(2*model.Day, "")
			cursor := c.leave()
			time.Sleep(model.Day)
			back := r.subscribe(cursor)
			back.wantAfter(0, "")
			back.leave()
			time.Sleep(2 * model.Day)
			r.subscribe(cursor).wantAfter(0, "reset")
		})
	}
}

// The bus loses, delays and reorders, while readers come, go and resume. History keeps everything,
// so each must see exactly what followed its first cursor.
func TestEveryReaderSeesHistoryWhateverTheBusDoes(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withRig(t, 1000, func(r *rig) {
				random := rand.New(rand.NewPCG(seed, 0))
				var published []string
				var inFlight []relay.Message
				readers, before := []*reader{r.subscribe(""), r.subscribe(""), r.subscribe("")}, make([][]string, 3)
				for range 400 {
					switch roll := random.IntN(10); {
					case roll < 4:
						published = append(published, strconv.Itoa(len(published)))
						inFlight = append(inFlight, r.publish(published[len(published)-1])...)
					case roll < 8 && len(inFlight) > 0:
						i := random.IntN(min(len(inFlight), 4))
						if random.IntN(5) > 0 {
							r.pass(inFlight[i])
						}
						inFlight = slices.Delete(inFlight, i, i+1)
					case roll == 8:
						i := random.IntN(len(readers))
						cursor := readers[i].leave()
						before[i] = append(before[i], readers[i].log()...)
						readers[i] = r.subscribeSlowly(cursor, time.Duration(random.IntN(100))*time.Millisecond)
					default:
						time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
					}
				}
				time.Sleep(awhile)
				for i, c := range readers {
					if got := slices.Concat(before[i], c.log()); !slices.Equal(got, published) {
						t.Errorf("reader %d saw %v of %d", i, got, len(published))
					}
				}
			})
		})
	}
}

// Another node has noticed a loss, reset its clients and given them cursors of the new history.
func TestANodeThatHasYetToNoticeALossResetsNoClientOfTheNewHistory(t *testing.T) {
	for _, before := range [][]string{{"a", "b"}, {"a", "b", "c"}, {"a", "b", "c", "d", "e", "f", "g", "h"}} {
		withRig(t, 4, func(r *rig) {
			stayed := r.subscribe("")
			r.pass(r.publish(before...)...)
			time.Sleep(time.Millisecond)
			r.history.Store(emptyHistory(4))
			bus := r.publish("x", "y", "z")
			r.subscribe(news.Cursor(bus[1].Entry.Position)).wantAfter(awhile, "z")
			stayed.wantAfter(0, strings.Join(before, " ")+" reset x y z")
		})
	}
}

func TestALateAnnouncementFromALostHistoryIsNoSecondReset(t *testing.T) {
	for _, away := range []bool{false, true} {
		withRig(t, 100, func(r *rig) {
			r.publish("a")
			c, late := r.subscribe(""), r.publish("b", "c")
			r.history.Store(emptyHistory(100))
			if away {
				c = r.subscribe(c.leave())
			}
			c.wantAfter(awhile, "reset")
			r.pass(late...)
			c.wantAfter(awhile, "reset")
			r.pass(r.publish("x", "y", "z")...)
			c.wantAfter(awhile, "reset x y z")
		})
	}
}

func TestAPushThatWasAnnouncedAndIsNotInHistoryIsAReset(t *testing.T) {
	withRig(t, 100, func(r *rig) {
		c := r.subscribe("")
		r.pass(relay.Message{Kind: relay.Head, Target: news, Entry: model.Entry{Position: model.Position{Seq: 2, Tag: 1}}})
		c.wantAfter(awhile, "reset")
	})
}
