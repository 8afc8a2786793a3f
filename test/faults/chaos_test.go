//go:build linux && long

package faults

import (
	"flag"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/load"
)

var (
	chaosDuration = flag.Duration("chaos.duration", 0, "how long TestChaos goes on; without it, a short round of the light faults")
	chaosSeed     = flag.Uint64("chaos.seed", 1, "decides TestChaos's faults, their victims and their lengths")
	chaosOnly     = flag.String("chaos.only", "", "a regular expression for the names of the faults that TestChaos mixes")
)

func TestChaos(t *testing.T) {
	t.Parallel()
	var s setup
	if *chaosDuration > 0 {
		s.rabbit = testenv.PrivateRabbit(t)
	}
	chaos(t, s, faults)
}

// chaos mixes the faults on three nodes, as the flags say.
func chaos(t *testing.T, s setup, faults []fault) {
	s.nodes, s.seed = 3, *chaosSeed
	duration := *chaosDuration
	only, err := regexp.Compile(*chaosOnly)
	testenv.Require(t, err)
	choice := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !only.MatchString(f.name) || f.heavy && duration == 0 })
	if len(choice) == 0 {
		t.Fatalf("no fault's name matches -chaos.only=%s", only)
	}
	if duration == 0 {
		duration = 15 * time.Second
	} else {
		s.load = load.Config{Channels: 8, Clients: 48, PushEvery: 12 * time.Millisecond, TaskEvery: 100 * time.Millisecond}
	}
	t.Logf("seed %d; for the same faults again, run with SEED=%[1]d DURATION=%v", s.seed, duration)
	r := newRig(t, s)
	before := r.levels()

	r.load.Start()
	began, total, counts := time.Now(), 0, map[string]int{}
	for plan := newPlan(choice, duration); time.Since(began) < duration && !t.Failed(); {
		hand := plan.next(r, time.Since(began))
		r.mix(hand)
		for _, f := range hand {
			total++
			counts[f.name]++
		}
	}
	t.Logf("%d faults in %v", total, time.Since(began).Round(time.Second))
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d %s", counts[name], name)
	}
	report := r.verify()
	t.Logf("%.0f%% of the tasks' ends were checked", 100*report.CheckedEnds())
	if duration >= longRun && *chaosOnly == "" && report.CheckedEnds() < 0.8 {
		t.Error("want four in five at least")
	}
	r.wantNoFlood(total)
	r.wantLevels(before)
}

// longRun is the shortest run in which the losses of Redis's data are kept together.
const longRun = 5 * time.Minute

// A plan chooses the faults. A loss of Redis's data leaves the ends of the last minute's tasks
// unchecked, so a long run has one in each hand of its first eighth, and none after.
type plan struct {
	losses, others deck
	lossesUntil    time.Duration
}

func newPlan(choice []fault, duration time.Duration) *plan {
	p := &plan{lossesUntil: duration / 8}
	for _, f := range choice {
		if f.loses && duration >= longRun {
			p.losses.all = append(p.losses.all, f)
		} else {
			p.others.all = append(p.others.all, f)
		}
	}
	return p
}

func (p *plan) next(r *rig, elapsed time.Duration) (hand []fault) {
	if len(p.losses.all) > 0 && (elapsed < p.lossesUntil || len(p.others.all) == 0) {
		hand = p.losses.deal(r, nil)
	}
	return p.others.deal(r, hand)
}

// A deck deals every fault once before any comes again.
type deck struct{ all, left []fault }

// deal fills a hand to one to four faults that can be mixed, with the one that leads first.
func (d *deck) deal(r *rig, hand []fault) []fault {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.all)
		r.rand.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	size := 1 + r.rand.IntN(4)
	d.left = slices.DeleteFunc(d.left, func(f fault) bool {
		if len(hand) >= size || slices.ContainsFunc(hand, func(g fault) bool { return f.harms == g.harms || f.leads && g.leads }) {
			return false
		}
		if f.leads {
			hand = slices.Insert(hand, 0, f)
		} else {
			hand = append(hand, f)
		}
		return true
	})
	return hand
}

// mix has the faults overlap, undoes them in any order, and waits for service to return by itself.
func (r *rig) mix(hand []fault) {
	between := func(least, most time.Duration) time.Duration {
		return least + time.Duration(r.rand.Int64N(int64(most-least)))
	}
	var undos []func()
	for _, f := range hand {
		victims := r.nodes
		if f.harms == process {
			victims = r.mortals()
		}
		victim := victims[r.rand.IntN(len(victims))]
		r.t.Logf("%v: %s (%s)", r.rec.Now().Round(time.Millisecond), f.name, victim.gateway.Name)
		if undo := f.inject(r, victim); undo != nil {
			undos = append(undos, undo)
		}
		r.run(between(0, time.Second))
	}
	r.load.PublishSoon(quiet)
	r.run(between(time.Second, 10*time.Second))
	for _, i := range r.rand.Perm(len(undos)) {
		undos[i]()
		r.run(between(0, time.Second))
	}
	undone := time.Now()
	r.awaitService()
	r.t.Logf("%v: all nodes serve, %v after the last fault ended", r.rec.Now().Round(time.Millisecond), time.Since(undone).Round(time.Millisecond))
	r.run(between(time.Second, 3*time.Second))
}
