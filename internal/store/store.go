// Package store keeps histories and records: in Redis for a cluster, and in memory and bbolt for a
// single node. It holds no rules about tasks or presence. Those who do build them on its
// compare-and-set, its indexes and its journal.
package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
)

// format is the version of all that this package writes: keys, buckets, entries and records.
const format = 1

var errUpgrade = errors.New("run the newer release that wrote it")

func errNewer(what string, found any) error {
	return fmt.Errorf("%s has format %v, and this release reads only format %d; %w", what, found, format, errUpgrade)
}

// newTag returns a number that tells one entry, or one life of a store, from any other.
func newTag() uint64 { return rand.Uint64() }
