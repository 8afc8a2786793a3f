//go:build !linux

package bench

import (
	"errors"
	"time"
)

func processUsage(int) (cpu time.Duration, resident int64, err error) {
	return 0, 0, errors.New("CPU and memory are measured only on Linux")
}
