package batch

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// doubler takes a second for each flush, and remembers them.
type doubler struct {
	Group[int, int]
	flushes [][]int
}

func newDoubler() *doubler {
	d := new(doubler)
	d.Flush = func(ctx context.Context, items []int) (out []int, _ error) {
		d.flushes = append(d.flushes, items)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		for _, item := range items {
			out = append(out, 2*item)
		}
		return out, nil
	}
	return d
}

func TestCallsThatWaitGoTogetherAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoubler()
		var calls sync.WaitGroup
		for _, item := range []int{10, 20, 30} {
			calls.Go(func() {
				if out, err := d.Do(t.Context(), item, item+1); err != nil || !reflect.DeepEqual(out, []int{2 * item, 2*item + 2}) {
					t.Errorf("%d: got %v, %v", item, out, err)
				}
			})
			synctest.Wait()
		}
		calls.Wait()
		if want := [][]int{{10, 11}, {20, 21, 30, 31}}; !reflect.DeepEqual(d.flushes, want) {
			t.Fatalf("flushed %v, want %v", d.flushes, want)
		}
	})
}

func TestACancelledCallLeavesTheQueueAndEndsNoFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoubler()
		errs := make([]error, 4)
		var calls sync.WaitGroup
		for i, patience := range []time.Duration{time.Hour, 500 * time.Millisecond, time.Hour, 1500 * time.Millisecond} {
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(patience, cancel).Stop()
			calls.Go(func() { _, errs[i] = d.Do(ctx, i) })
			time.Sleep(time.Millisecond)
		}
		calls.Wait()
		if want := [][]int{{0}, {2, 3}}; !reflect.DeepEqual(d.flushes, want) || !reflect.DeepEqual(errs, []error{nil, context.Canceled, nil, nil}) {
			t.Fatalf("flushed %v with errors %v", d.flushes, errs)
		}
	})
}

func TestNoCallOutlastsTheTimeoutBehindAStuckFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := Group[int, int]{Flush: func(ctx context.Context, _ []int) ([]int, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}}
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() {
				began := time.Now()
				if _, err := g.Do(t.Context(), 1); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) > Timeout {
					t.Errorf("got %v after %v", err, time.Since(began))
				}
			})
			time.Sleep(700 * time.Millisecond)
		}
		calls.Wait()
	})
}

func TestEachCallInAFlushHasItsOwnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoubler()
		var calls sync.WaitGroup
		for i, c := range []struct {
			patience, takes time.Duration
			err             error
		}{
			{Timeout, time.Second, nil},
			{1100 * time.Millisecond, 1100 * time.Millisecond, context.DeadlineExceeded},
			{Timeout, 2 * time.Second, nil},
			{1200 * time.Millisecond, 1200 * time.Millisecond, context.DeadlineExceeded},
		} {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), c.patience)
				defer cancel()
				began, items := time.Now(), []int{i}
				out, err := d.Do(ctx, items...)
				if !errors.Is(err, c.err) || time.Since(began) != c.takes || err == nil && out[0] != 2*i {
					t.Errorf("call %d: got %v, %v after %v", i, out, err, time.Since(began))
				}
				if err != nil {
					items[0] = -1
				}
			})
			synctest.Wait()
		}
		calls.Wait()
		if want := [][]int{{0}, {1, 2, 3}}; !reflect.DeepEqual(d.flushes, want) {
			t.Fatalf("flushed %v, want %v", d.flushes, want)
		}
	})
}

func TestAnOverloadedGroupStillServesAllThatItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const seconds, callsPerFlush = 60, 10
		d := newDoubler()
		d.Size = func(int) int { return fullBytes/callsPerFlush + 1 }
		var calls sync.WaitGroup
		var served atomic.Int64
		for range 3 * callsPerFlush * seconds {
			calls.Go(func() {
				if _, err := d.Do(t.Context(), 1); err == nil {
					served.Add(1)
				}
			})
			time.Sleep(time.Second / (3 * callsPerFlush))
		}
		calls.Wait()
		if served.Load() < callsPerFlush*(seconds-1) {
			t.Fatalf("served %d calls in %d flushes of %d", served.Load(), len(d.flushes), callsPerFlush)
		}
		if len(d.queue) > 0 || d.queued != (load{}) || d.busy {
			t.Fatalf("%d calls and %+v are left", len(d.queue), d.queued)
		}
	})
}
