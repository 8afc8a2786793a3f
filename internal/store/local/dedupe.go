package local

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// Of the keys of five minutes, generated ones go unrecorded past the first limit, and publishers'
// own are refused past the second.
const (
	maxGeneratedKeys = 1 << 18
	maxKeys          = 1 << 22
)

// dedupe remembers the keys of recent pushes for memoryHistory. It keeps two generations and
// drops the older whole, so forgetting costs nothing for each key.
type dedupe struct {
	seeds             [2]maphash.Seed
	current, previous map[dedupeKey]firstSeen
	currentSince      int64
}

// A dedupeKey is a 128-bit hash of a target and a key. It leaves the garbage collector nothing to scan.
type dedupeKey [2]uint64

type firstSeen struct {
	seq, tag uint64
	at       int64
}

func newDedupe() dedupe {
	return dedupe{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

func (d *dedupe) rotate(now int64) {
	if now-d.currentSince >= store.DedupeWindow.Milliseconds() {
		d.previous, d.current, d.currentSince = d.current, map[dedupeKey]firstSeen{}, now
	}
}

func (d *dedupe) key(p model.Push) dedupeKey {
	names := [2]string{string(p.Target), store.DedupeKey(p)}
	return dedupeKey{maphash.Comparable(d.seeds[0], names), maphash.Comparable(d.seeds[1], names)}
}

func (d *dedupe) roomFor(pushes []model.Push) error {
	if len(d.current) >= maxKeys && slices.ContainsFunc(pushes, func(p model.Push) bool { return p.Key != "" }) {
		return fmt.Errorf("a single node remembers at most %d ids in five minutes; wait, or leave id out", maxKeys)
	}
	return nil
}

func (d *dedupe) find(key dedupeKey, now int64) (model.Position, bool) {
	seen, ok := d.current[key]
	if !ok {
		seen, ok = d.previous[key]
	}
	return model.Position{Seq: seen.seq, Tag: seen.tag}, ok && now-seen.at < store.DedupeWindow.Milliseconds()
}

func (d *dedupe) add(key dedupeKey, p model.Push, at model.Position, now int64) {
	if p.Key != "" || len(d.current) < maxGeneratedKeys {
		d.current[key] = firstSeen{seq: at.Seq, tag: at.Tag, at: now}
	}
}
