// Package store keeps histories and records: in Redis for a cluster, and in memory and bbolt for a
// single node. It holds no rules about tasks or presence. Those who do build them on its
// compare-and-set, its indexes and its journal.
package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
)

// Format is the newest format of a store. A store's format says what all the nodes that use it
// understand. This release reads each of them, and writes only what the store's format allows.
//
//	1  Every record has version 1, and a rewrite erases the fields that a node does not know.
//	2  Each table has versions of its own, and unknown fields survive a rewrite.
const Format = 2

// ErrFull is wrapped by the error for new work that Redis has no room for.
var ErrFull = errors.New("redis is nearly out of memory, and takes no new work until some has finished; or raise its maxmemory")

// ErrSomeChannels is wrapped by the error of a Redis Cluster that still serves the records.
var ErrSomeChannels = errors.New("some channels are out of service")

// ErrNewer is wrapped by the error for data that a newer release wrote.
var ErrNewer = errors.New("run the newer release that wrote it")

// NewerFormat returns the error for a store whose format this release does not read.
func NewerFormat(what string, found any) error {
	return fmt.Errorf("%s has format %v, and this release reads only up to format %d; %w", what, found, Format, ErrNewer)
}

// NewTag returns a number that tells one entry, or one life of a store, from any other.
func NewTag() uint64 { return rand.Uint64() }
