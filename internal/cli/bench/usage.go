package bench

import (
	"fmt"
	"time"
)

// A usage is one reading of the CPU time and memory of all the target's processes.
type usage struct {
	at       time.Duration
	cpu      time.Duration
	resident int64
}

func (r *run) usage() (usage, error) {
	total := usage{at: r.now()}
	for _, pid := range r.PIDs {
		cpu, resident, err := processUsage(pid)
		if err != nil {
			return total, fmt.Errorf("cannot measure process %d (--pid): %w", pid, err)
		}
		total.cpu += cpu
		total.resident += resident
	}
	return total, nil
}

// A span is what was used between two readings.
type span struct{ from, to usage }

func (r *run) measure(do func() error) (s span, err error) {
	if s.from, err = r.usage(); err != nil {
		return s, err
	}
	if err = do(); err != nil {
		return s, err
	}
	s.to, err = r.usage()
	return s, err
}

func (s span) took() time.Duration { return s.to.at - s.from.at }

func (r *run) recordCPU(name string, s span, things float64) {
	if len(r.PIDs) > 0 {
		r.record(name, (s.to.cpu-s.from.cpu).Seconds()*1e6/things, "µs")
	}
}

func (r *run) recordMemory(name string, bytes int64, things int) {
	if len(r.PIDs) > 0 {
		r.record(name, float64(bytes)/1e3/float64(things), "kB")
	}
}
