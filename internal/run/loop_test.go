package run

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/testenv"
)

type watched struct {
	*Loop
	log                     testenv.Log
	failing, dependencyDown atomic.Bool
}

func newWatched() *watched {
	w := new(watched)
	monitor := &Monitor{Log: slog.New(slog.NewTextHandler(&w.log, nil)), Failures: NewMetrics().LoopFailures, DependencyDown: w.dependencyDown.Load}
	w.Loop = monitor.Loop("sweep")
	return w
}

func (w *watched) try(context.Context) error {
	if w.failing.Load() {
		return errors.New("no luck")
	}
	return nil
}

func (w *watched) wantLines(t *testing.T, failing, recovered int) {
	t.Helper()
	log := w.log.String()
	if strings.Count(log, `is failing" loop=sweep error="no luck"`) != failing || strings.Count(log, `has recovered" loop=sweep`) != recovered {
		t.Fatalf("want %d failures and %d recoveries in:\n%s", failing, recovered, log)
	}
}

func TestALoopLogsOnceWhenItFailsAndOnceWhenItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, group := newWatched(), NewGroup()
		defer group.Stop()
		w.failing.Store(true)
		for range 3 {
			group.Every(w.Loop, time.Second, nil, w.try)
		}
		// One that succeeds must not count as the recovery of the others.
		group.Every(w.Loop, time.Second, nil, func(context.Context) error { return nil })
		time.Sleep(time.Minute - time.Millisecond)
		w.wantLines(t, 1, 0)
		w.failing.Store(false)
		time.Sleep(time.Minute)
		w.wantLines(t, 1, 1)
		if got, want := CounterValue(w.failures), float64(3*time.Minute/retryPause); got != want {
			t.Errorf("counted %v failures, want %v", got, want)
		}
	})
}

func TestAnOutageOfABrokerIsCountedAndLoggedOnlyIfTheFailureOutlastsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, group := newWatched(), NewGroup()
		defer group.Stop()
		w.failing.Store(true)
		group.Every(w.Loop, time.Second, nil, w.try)
		time.Sleep(time.Second) // until the outage is noticed
		w.dependencyDown.Store(true)
		time.Sleep(time.Minute)
		w.wantLines(t, 0, 0)
		if CounterValue(w.failures) == 0 {
			t.Error("no failure was counted")
		}
		w.dependencyDown.Store(false)
		time.Sleep(time.Minute)
		w.wantLines(t, 1, 0)
	})
}

func TestWorkThatIsNotRetriedReportsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatched()
		w.Note(errors.New("no luck"))
		time.Sleep(time.Minute)
		w.Note(nil)
		w.wantLines(t, 1, 1)
	})
}

func TestStoppingIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, group := newWatched(), NewGroup()
		group.Every(w.Loop, time.Second, nil, func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		synctest.Wait()
		group.Stop()
		time.Sleep(time.Minute)
		if w.wantLines(t, 0, 0); CounterValue(w.failures) != 0 {
			t.Error("a failure was counted")
		}
	})
}

func TestAnOutageThatEndsBeforeTheLoopTriesAgainIsNotLoggedByIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, refused := newWatched(), errors.New("no luck")
		w.Note(refused) // before the outage is found
		w.dependencyDown.Store(true)
		time.Sleep(reportDelay / 2)
		w.monitor.Loop("other").Note(refused)
		w.dependencyDown.Store(false)
		time.Sleep(time.Minute)
		if log := w.log.String(); log != "" {
			t.Errorf("logged %s", log)
		}
	})
}

func TestAPermanentFailureGetsOneLineOfItsOwnInAnOutage(t *testing.T) {
	var log testenv.Log
	refused, password := errors.New("refused"), errors.New("wrong password")
	outage := Outage{Log: slog.New(slog.NewTextHandler(&log, nil)), Down: "gone", Back: "back", Permanent: func(err error) bool { return errors.Is(err, password) }}
	for _, err := range []error{nil, refused, refused, password, refused, password, nil, nil} {
		outage.Note(err)
	}
	if text := log.String(); strings.Count(text, "refused") != 1 || strings.Count(text, "wrong password") != 1 || strings.Count(text, "back") != 1 {
		t.Errorf("logged %s", text)
	}
}
