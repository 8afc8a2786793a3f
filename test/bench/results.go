//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thump/thump/internal/cli/bench"
)

// A result is one trial in one round.
type result struct {
	Row     string        `json:"row"`
	Server  string        `json:"server"`
	Figures bench.Figures `json:"figures"`
}

// results are kept in a file, one a line.
type results struct {
	file *os.File
	all  []result
}

func openResults(path string, keep bool) (*results, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	flags := os.O_RDWR | os.O_CREATE | os.O_APPEND
	if !keep {
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o644)
	if err != nil {
		return nil, err
	}
	log := &results{file: file}
	for lines := json.NewDecoder(file); lines.More(); {
		var r result
		if err := lines.Decode(&r); err != nil {
			log.close()
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		log.all = append(log.all, r)
	}
	return log, nil
}

func (log *results) add(r result) error {
	log.all = append(log.all, r)
	return json.NewEncoder(log.file).Encode(r)
}

func (log *results) close() { _ = log.file.Close() }

// A sample is one figure over the rounds.
type sample struct {
	values []float64 // sorted
	unit   string
}

func (log *results) sample(row, server, figure string) (s sample) {
	for _, r := range log.all {
		for _, f := range r.Figures {
			if r.Row == row && r.Server == server && f.Name == figure {
				s.values, s.unit = append(s.values, f.Value), f.Unit
			}
		}
	}
	slices.Sort(s.values)
	return s
}

func (s sample) median() float64 {
	return (s.values[(len(s.values)-1)/2] + s.values[len(s.values)/2]) / 2
}

// String gives the median, and then the lowest and the highest.
func (s sample) String() string {
	if len(s.values) == 0 {
		return ""
	}
	text := strings.TrimSpace(bench.Format(s.median()) + " " + s.unit)
	if low, high := s.values[0], s.values[len(s.values)-1]; low != high {
		text += fmt.Sprintf(" (%s–%s)", bench.Format(low), bench.Format(high))
	}
	return text
}

// writeTables writes a Markdown table for each row that has results.
func (log *results) writeTables(w io.Writer) {
	for _, r := range rows() {
		var lines strings.Builder
		for _, s := range r.servers {
			rounds := len(log.sample(r.name, s.name, r.shown[0]).values)
			if rounds == 0 {
				continue
			}
			fmt.Fprintf(&lines, "| %s | %d |", s.name, rounds)
			for _, figure := range r.shown {
				fmt.Fprintf(&lines, " %v |", log.sample(r.name, s.name, figure))
			}
			lines.WriteByte('\n')
		}
		if lines.Len() > 0 {
			fmt.Fprintf(w, "\n| %s | rounds | %s |\n|%s\n%s", r.name, strings.Join(r.shown, " | "), strings.Repeat("---|", len(r.shown)+2), &lines)
		}
	}
}

func summary(r row, figures bench.Figures) string {
	var parts []string
	for _, f := range figures {
		if slices.Contains(r.shown, f.Name) {
			parts = append(parts, strings.TrimSpace(f.Name+" "+bench.Format(f.Value)+" "+f.Unit))
		}
	}
	return strings.Join(parts, "; ")
}
