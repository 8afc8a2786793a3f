//go:build unix

package sim

import (
	"cmp"
	"flag"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
)

var (
	faultCount = flag.Int("sim.faults", 300, "how many faults TestFaults injects, in runs of 20")
	firstSeed  = flag.Uint64("sim.seed", 1, "the seed of the first run; each later run has the next")
	only       = flag.String("sim.only", "", "a regular expression for the names of the faults to inject")
	showLog    = flag.Bool("sim.log", false, "print the nodes' logs")
)

const faultsPerRun = 20

func TestFaults(t *testing.T) {
	names, err := regexp.Compile(*only)
	testenv.Require(t, err)
	choice := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !names.MatchString(f.name) })
	if len(choice) == 0 {
		t.Fatalf("no fault's name matches -sim.only=%s", names)
	}
	for i := 0; i*faultsPerRun < *faultCount; i++ {
		seed := *firstSeed + uint64(i)
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { simulate(t, seed, choice) })
	}
}

// simulate is one run. It changes what is global to the process, so no two can be parallel.
func simulate(t *testing.T, seed uint64, choice []fault) {
	cryptotest.SetGlobalRandom(t, seed)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // goroutines then take turns in much the same order each time
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		if *showLog {
			log = slog.New(slog.NewTextHandler(t.Output(), nil))
		}
		c, dice := newCluster(t, seed, log), rand.New(rand.NewPCG(seed, 0))
		c.load.Start()
		for i, mix := range plan(dice, choice) {
			c.suffer(dice, mix, quiet(i))
		}
		report := c.settle()
		t.Logf("%v\nfingerprint %08x after %v", report, c.fingerprint(), c.rec.Now().Round(time.Second))
		if len(report.Violations) > 0 {
			t.Errorf("promises were broken; to run this again: go -C test test ./sim -run TestFaults -sim.seed=%d -sim.faults=1 -sim.only=%q -sim.log -count=20 -failfast", seed, *only)
		}
		if report.Deliveries == 0 || len(report.Tasks) == 0 {
			t.Error("the load left nothing to check")
		}
	})
}

// A blow is a fault with its victim, which is an index of the hosts.
type blow struct {
	fault
	victim int
}

func (b blow) excludes(other blow) bool {
	return b.holds != 0 && b.holds == other.holds && (b.holds != victimsProcess || b.victim == other.victim)
}

// plan deals the faults of a run into mixes of one to four. The store loses data in one run of three.
func plan(dice *rand.Rand, choice []fault) (mixes [][]blow) {
	harmless := slices.DeleteFunc(slices.Clone(choice), func(f fault) bool { return f.holds == storesData })
	if dice.IntN(3) > 0 && len(harmless) > 0 {
		choice = harmless
	}
	var mix []blow
	for range faultsPerRun {
		b := blow{choice[dice.IntN(len(choice))], dice.IntN(nodeCount)}
		if len(mix) > dice.IntN(4) || len(mix) > 0 && b.holds == soundCluster || slices.ContainsFunc(mix, b.excludes) {
			mixes, mix = append(mixes, mix), nil
		}
		mix = append(mix, b)
	}
	return append(mixes, mix)
}

// suffer has the faults overlap, undoes them in any order, and waits for service to return by itself.
func (c *cluster) suffer(dice *rand.Rand, mix []blow, quiet string) {
	pause := func(limit time.Duration) { time.Sleep(time.Duration(dice.Int64N(int64(limit)))) }
	var undos []func()
	for _, b := range mix {
		victim, begin := c.hosts[b.victim], c.rec.Now()
		c.t.Logf("%v: %s (%s)", begin.Round(time.Millisecond), b.name, victim.Name)
		undos = append(undos, inTurn(b.inject(c, victim), func() {
			c.t.Logf("%v: end of %s", c.rec.Now().Round(time.Millisecond), b.name)
			c.lost(record.Loss{Of: b.risks, Begin: begin})
		}))
		pause(time.Second)
	}
	c.load.PublishSoon(quiet)
	// One mix in four may outlast a lease, and a connection's heartbeats.
	pause([]time.Duration{time.Second, 3 * time.Second, 5 * time.Second, 16 * time.Second}[dice.IntN(4)])
	for _, i := range dice.Perm(len(undos)) {
		undos[i]()
		pause(time.Second)
	}
	c.awaitService()
}

// fingerprint is the same for two runs in which each client got the same pushes and tasks at the same nanoseconds.
func (c *cluster) fingerprint() (sum uint32) {
	add := func(parts ...any) { sum += crc32.ChecksumIEEE(fmt.Append(nil, parts...)) }
	c.rec.With(func(r *record.Record) {
		for _, stream := range r.Streams {
			for _, step := range stream.Steps {
				add(stream.Client, stream.Channel, cmp.Or(step.ID, step.Type), step.At)
			}
		}
		for _, task := range r.Tasks {
			add(task.ID, task.State, task.Acked)
		}
	})
	return sum
}
