//go:build linux

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/thump/thump/internal/cli/bench"
	"github.com/thump/thump/internal/testenv"
)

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
