package bench

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// processUsage returns a process's time in user and kernel mode, and its resident bytes.
func processUsage(pid int) (cpu time.Duration, resident int64, err error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, 0, err
	}
	var size, pages int64
	if _, err := fmt.Sscan(string(statm), &size, &pages); err != nil {
		return 0, 0, err
	}
	// The clock that clock_getcpuclockid(3) returns counts nanoseconds, where /proc counts ticks of 10 ms.
	var spent unix.Timespec
	err = unix.ClockGettime(int32(^pid<<3|2), &spent)
	return time.Duration(spent.Nano()), pages * int64(os.Getpagesize()), err
}
