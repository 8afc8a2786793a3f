//go:build unix

package load

import (
	"hash/crc32"
	"math/rand/v2"
	"time"
)

// Dice make choices from a seed. A choice depends only on the seed, on what it is about and on the
// time, so under a simulated clock it does not matter which goroutine asks first.
type Dice uint64

// Pick returns a number from 0 to below n.
func (d Dice) Pick(what string, n int) int { return d.roll(what).IntN(n) }

// Below returns a duration from 0 to below limit.
func (d Dice) Below(what string, limit time.Duration) time.Duration {
	return time.Duration(d.roll(what).Int64N(int64(limit)))
}

func (d Dice) roll(what string) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(d)<<32^uint64(crc32.ChecksumIEEE([]byte(what))), uint64(time.Now().UnixNano())))
}
