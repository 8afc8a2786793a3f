package census

import (
	"cmp"
	"slices"
	"strings"
)

func (o Order) compare(a, b Channel) int {
	var figure int
	switch o {
	case BySubscribers:
		figure = cmp.Compare(b.Subscribers, a.Subscribers)
	case ByRate:
		figure = cmp.Compare(b.PushesPerSecond, a.PushesPerSecond)
	}
	if figure != 0 {
		return figure
	}
	return strings.Compare(a.Name, b.Name)
}

// A ranking keeps the first of any number of channels, in room for twice its limit.
type ranking struct {
	order Order
	limit int
	added int
	kept  []Channel
	last  *Channel // of the first so far, once some have been dropped
}

func (r *ranking) add(channels ...Channel) {
	for _, c := range channels {
		r.added++
		if r.last != nil && r.order.compare(c, *r.last) > 0 {
			continue
		}
		r.kept = append(r.kept, c)
		if len(r.kept) >= 2*r.limit {
			r.kept = r.list()
			r.last = new(r.kept[r.limit-1])
		}
	}
}

func (r *ranking) more() bool { return r.added > r.limit }

func (r *ranking) list() []Channel {
	slices.SortFunc(r.kept, r.order.compare)
	return r.kept[:min(len(r.kept), r.limit)]
}
