package batch

import (
	"context"
	"errors"
	"reflect"
	"sync"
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
	d.Flush = func(_ context.Context, items []int) (out []int, _ error) {
		d.flushes = append(d.flushes, items)
		time.Sleep(time.Second)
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

func TestACallLeavesTheQueueButNotAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoubler()
		errs := make([]error, 4)
		var calls sync.WaitGroup
		for i, patience := range []time.Duration{time.Hour, 500 * time.Millisecond, time.Hour, 1500 * time.Millisecond} {
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(patience, cancel).Stop()
			calls.Go(func() { _, errs[i] = d.Do(ctx, i) })
			synctest.Wait()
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
