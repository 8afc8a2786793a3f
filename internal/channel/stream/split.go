package stream

import (
	"errors"
	"slices"
	"sync"

	"github.com/thump/thump/internal/model"
)

// A part is those pushes of a call that go to one partition, in their order.
type part struct {
	*partition
	pushes []model.Push
	places []int // where each is in the call; nil if the part is the whole call
}

// Split divides pushes into parts that are stored independently, for a caller that tries again
// until each is stored. Repeating them all could outlast the time in which a repeat is known as one.
func (s *Streams) Split(pushes []model.Push) (parts [][]model.Push) {
	for _, part := range s.split(pushes) {
		parts = append(parts, part.pushes)
	}
	return parts
}

// split gives each partition a push to a list with only its own targets.
func (s *Streams) split(pushes []model.Push) []part {
	if len(s.partitions) == 1 || len(pushes) == 0 {
		return []part{{partition: s.partitions[0], pushes: pushes}}
	}
	if len(pushes) == 1 && pushes[0].List == nil {
		return []part{{partition: s.partitionOf(pushes[0].Target), pushes: pushes}}
	}
	parts := make([]part, len(s.partitions))
	for place, p := range pushes {
		for _, target := range p.Targets() {
			index := s.Histories.Index(target)
			part := &parts[index]
			if len(part.places) == 0 || part.places[len(part.places)-1] != place {
				own := p
				own.List = nil
				part.partition, part.pushes, part.places = s.partitions[index], append(part.pushes, own), append(part.places, place)
			}
			if p.List != nil {
				own := &part.pushes[len(part.pushes)-1]
				own.List = append(own.List, target)
			}
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.partition == nil })
}

func (p part) place(i int) int {
	if p.places == nil {
		return i
	}
	return p.places[i]
}

// inParallel returns the worst of the errors.
func inParallel(parts []part, do func(i int) error) (worst error) {
	failures := make([]error, len(parts))
	var others sync.WaitGroup
	for i := 1; i < len(parts); i++ {
		others.Go(func() { failures[i] = do(i) })
	}
	failures[0] = do(0)
	others.Wait()
	for _, err := range failures {
		if err != nil && (worst == nil || errors.Is(worst, ErrUnconfirmed)) {
			worst = err
		}
	}
	return worst
}
