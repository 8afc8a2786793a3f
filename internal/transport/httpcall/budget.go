package httpcall

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

const (
	// MinBudget has room for the largest request.
	MinBudget = 2 * codec.MaxBody
	// smallBody is the size up to which a request or an answer is not counted, and so never refused.
	smallBody = 16 << 10

	// A list's size is known only once it has been read, so few are read at once.
	maxListings = 4
	// listingWait leaves the time to answer within five seconds.
	listingWait = 900 * time.Millisecond
)

var errNoRoom = model.Unavailable.Errorf("this node holds as many large requests and answers as it may (--max-in-flight); try again")

// A Budget limits the bytes of the requests and answers that a node holds.
//
// A body counts as it arrives, so announcing a large one takes nothing. It may grow only while
// it leaves as much room as its whole size, so large ones cannot shut out smaller ones.
type Budget struct {
	listings *semaphore.Weighted
	refused  atomic.Uint64

	mu          sync.Mutex
	limit, used int
}

// NewBudget returns a budget of at least [MinBudget] bytes.
func NewBudget(limit int) *Budget {
	return &Budget{limit: limit, listings: semaphore.NewWeighted(maxListings)}
}

// Used returns the bytes that are held.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Refused returns how many requests found no room.
func (b *Budget) Refused() uint64 { return b.refused.Load() }

// A share is what one request holds of a budget.
type share struct {
	budget  *Budget
	bytes   int
	listing bool
}

// resize makes the share this large, if that leaves so many bytes spare. Otherwise it gives up the
// share in the same step, so that of several that compete for room the last gets it.
func (s *share) resize(bytes, spare int) error {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used, s.bytes = b.used-s.bytes, 0
	if b.used > 0 && b.used+bytes+spare > b.limit {
		b.refused.Add(1)
		return errNoRoom
	}
	b.used, s.bytes = b.used+bytes, bytes
	return nil
}

// add counts bytes that cannot be refused.
func (s *share) add(bytes int) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used, s.bytes = b.used+bytes, s.bytes+bytes
}

func (s *share) release() {
	s.endListing()
	if s.bytes > 0 {
		s.add(-s.bytes)
	}
}

func (s *share) beginListing() error {
	ctx, cancel := context.WithTimeout(context.Background(), listingWait)
	defer cancel()
	s.listing = s.budget.listings.Acquire(ctx, 1) == nil
	if !s.listing {
		s.budget.refused.Add(1)
		return model.Unavailable.Errorf("this node is reading as many lists as it may; try again")
	}
	return nil
}

func (s *share) endListing() {
	if s.listing {
		s.listing = false
		s.budget.listings.Release(1)
	}
}

// holdAnswer counts an answer until it is written. One that reports a change is never refused.
func (s *share) holdAnswer(method string, size int) error {
	defer s.endListing()
	switch {
	case size <= smallBody:
	case method == http.MethodGet:
		return s.resize(size, size)
	default:
		s.add(size)
	}
	return nil
}

// read reads a body of the announced size, which is negative if it is unknown.
func (s *share) read(from io.Reader, announced int) ([]byte, error) {
	most := announced
	if announced < 0 {
		most = codec.MaxBody + 1
	}
	if announced > smallBody {
		if err := s.resize(0, 2*announced); err != nil {
			return nil, err
		}
	}
	body := make([]byte, 0, min(most, smallBody))
	for len(body) < most {
		if len(body) == cap(body) {
			size := min(4*cap(body), most)
			if err := s.resize(size, max(size, announced)); err != nil {
				return nil, err
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := from.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if err == io.EOF && len(body) >= announced {
			break
		}
		if err != nil && model.CodeOf(err) == model.Invalid {
			return nil, err
		} else if err != nil {
			return nil, model.Invalid.Errorf("the body did not arrive whole and in time")
		}
	}
	return body, nil
}
