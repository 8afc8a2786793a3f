package store

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/thump/thump/internal/push"
)

// Of the keys of five minutes, generated ones go unrecorded past the first limit, and publishers'
// own are refused past the second.
const (
	maxGeneratedKeys = 1 << 18
	maxKeys          = 1 << 22
)

// repeats remembers the keys of recent pushes for memoryHistory. It keeps two generations and
// drops the older whole, so forgetting costs nothing for each key.
type repeats struct {
	seeds      [2]maphash.Seed
	young, old map[repeatKey]sighting
	youngSince int64
}

// A repeatKey is a 128-bit hash of a target and a key. It leaves the garbage collector nothing to scan.
type repeatKey [2]uint64

type sighting struct {
	seq, tag uint64
	at       int64
}

func newRepeats() repeats {
	return repeats{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

func (r *repeats) age(now int64) {
	if now-r.youngSince >= repeatWindow.Milliseconds() {
		r.old, r.young, r.youngSince = r.young, map[repeatKey]sighting{}, now
	}
}

func (r *repeats) key(item Item) repeatKey {
	names := [2]string{string(item.Target), item.Key}
	return repeatKey{maphash.Comparable(r.seeds[0], names), maphash.Comparable(r.seeds[1], names)}
}

func (r *repeats) roomFor(items []Item) error {
	if len(r.young) >= maxKeys && slices.ContainsFunc(items, func(item Item) bool { return !item.Generated }) {
		return fmt.Errorf("a single node remembers at most %d ids in five minutes; wait, or leave id out", maxKeys)
	}
	return nil
}

func (r *repeats) find(key repeatKey, now int64) (push.Position, bool) {
	seen, ok := r.young[key]
	if !ok {
		seen, ok = r.old[key]
	}
	return push.Position{Seq: seen.seq, Tag: seen.tag}, ok && now-seen.at < repeatWindow.Milliseconds()
}

func (r *repeats) add(key repeatKey, item Item, p push.Position, now int64) {
	if !item.Generated || len(r.young) < maxGeneratedKeys {
		r.young[key] = sighting{seq: p.Seq, tag: p.Tag, at: now}
	}
}
