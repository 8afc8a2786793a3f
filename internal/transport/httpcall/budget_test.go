package httpcall

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/thump/thump/internal/format/codec"
)

// stall starts senders that announce a body, send a part of it and then wait until the test ends.
func stall(t *testing.T, budget *Budget, senders, announced, sent int) {
	var reading sync.WaitGroup
	t.Cleanup(reading.Wait)
	part := make([]byte, sent)
	for range senders {
		rest, sender := io.Pipe()
		t.Cleanup(func() { _ = sender.Close() })
		reading.Go(func() {
			s := share{budget: budget}
			defer s.release()
			_, _ = s.read(io.MultiReader(bytes.NewReader(part), rest), announced)
		})
		synctest.Wait()
	}
}

func tryBody(budget *Budget, size, announced int) error {
	s := share{budget: budget}
	defer s.release()
	_, err := s.read(bytes.NewReader(make([]byte, size)), announced)
	return err
}

func TestAnnouncingALargeBodyTakesNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(MinBudget)
		stall(t, budget, 1000, codec.MaxBody, 100)
		if err := tryBody(budget, codec.MaxBody, codec.MaxBody); err != nil || budget.Used() > 0 {
			t.Errorf("got %v, with %d bytes held", err, budget.Used())
		}
	})
}

func TestStalledBodiesLeaveRoomForSmallerOnes(t *testing.T) {
	const limit = 32 << 20
	for _, c := range []struct{ announced, sent, fits int }{
		{codec.MaxBody, codec.MaxBody - 1, 4 << 20},
		{codec.MaxBody, 100 << 10, 4 << 20},
		{-1, 5 << 20, 1 << 20},
		{1 << 20, 1<<20 - 1, 512 << 10},
		{256 << 10, 100 << 10, smallBody},
	} {
		budget := NewBudget(limit)
		synctest.Test(t, func(t *testing.T) {
			stall(t, budget, 200, c.announced, c.sent)
			if err := tryBody(budget, codec.MaxBody, codec.MaxBody); !errors.Is(err, errNoRoom) || budget.Used() > limit {
				t.Errorf("%+v: the largest body got %v, with %d bytes held", c, err, budget.Used())
			}
			if err := errors.Join(tryBody(budget, c.fits, c.fits), tryBody(budget, 100, -1)); err != nil {
				t.Errorf("%+v: %v", c, err)
			}
		})
		if budget.Used() != 0 {
			t.Errorf("%+v: %d bytes are held at the end", c, budget.Used())
		}
	}
}

func TestABodyIsReadWholeHoweverItArrives(t *testing.T) {
	for _, size := range []int{0, 1, smallBody, smallBody + 1, 5 * smallBody} {
		text := strings.Repeat("abcdefg", size)[:size]
		for _, announced := range []int{size, -1} {
			for _, wrap := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader} {
				s := share{budget: NewBudget(MinBudget)}
				if body, err := s.read(wrap(strings.NewReader(text)), announced); err != nil || string(body) != text {
					t.Errorf("%d bytes announced as %d: got %d, %v", size, announced, len(body), err)
				}
			}
		}
		if tryBody(NewBudget(MinBudget), size, size+1) == nil {
			t.Errorf("%d bytes passed for one more", size)
		}
	}
}

func TestOnlyTheAnswerToAReadIsRefusedForItsSize(t *testing.T) {
	budget := NewBudget(MinBudget)
	for i, c := range []struct {
		method string
		size   int
		want   error
	}{
		{http.MethodGet, 2 * MinBudget, nil}, // alone, or it could never be read
		{http.MethodGet, smallBody + 1, errNoRoom},
		{http.MethodGet, smallBody, nil},
		{http.MethodPost, codec.MaxBody, nil},
	} {
		s := share{budget: budget}
		if err := s.holdAnswer(c.method, c.size); !errors.Is(err, c.want) {
			t.Errorf("answer %d: got %v", i, err)
		}
	}
}

func TestFewListsAreReadAtOnceAndASlowReaderIsNotOneOfThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(MinBudget)
		shares := make([]share, maxListings+1)
		for i := range shares {
			shares[i].budget = budget
			if err := shares[i].beginListing(); (err != nil) != (i == maxListings) {
				t.Fatalf("list %d: got %v", i, err)
			}
		}
		if err := errors.Join(shares[0].holdAnswer(http.MethodGet, 1<<20), shares[maxListings].beginListing()); err != nil {
			t.Error(err)
		}
	})
}
