//go:build linux

package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thump/thump/internal/cli/bench"
	"github.com/thump/thump/internal/testenv"
)

func TestEveryServerTakesASmallBurst(t *testing.T) {
	m, err := newMachine(t.Context(), "../..")
	testenv.Require(t, err)
	defer m.close()
	for _, trial := range allTrials() {
		// The release runs as Thump does, and building it would need the repository's history.
		if trial.name != "burst" && trial.name != "tls-burst" || trial.server.name == released.name {
			continue
		}
		t.Run(trial.String(), func(t *testing.T) {
			trial.work, trial.setting.allCores = pushes(10, 40), true
			figures, err := m.try(t.Context(), trial)
			testenv.Require(t, err)
			if !slices.Contains(figures, bench.Figure{Name: "deliveries verified", Value: 400}) {
				t.Errorf("got %v", figures)
			}
		})
	}
}

func TestSavedRoundsGiveAMedianAndASpread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results")
	var log *results
	for _, value := range []float64{9, 1.5, 2} {
		var err error
		log, err = openResults(path, true)
		testenv.Require(t, err)
		testenv.Require(t, log.add(result{"burst", "Thump", bench.Figures{{Name: cpuADelivery, Value: value, Unit: "µs"}}}))
		log.close()
	}
	var tables strings.Builder
	log.writeTables(&tables)
	if want := "| Thump | 3 | 2 µs (1.50–9) |"; !strings.Contains(tables.String(), want) {
		t.Errorf("no %q in\n%s", want, &tables)
	}
	if chart := string(log.chart()); !strings.Contains(chart, ">2 µs<") {
		t.Errorf("the chart lacks the median:\n%s", chart)
	}
}
