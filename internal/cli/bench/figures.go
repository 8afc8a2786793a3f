package bench

import (
	"fmt"
	"io"
	"math"
	"math/bits"
	"strconv"
	"sync/atomic"
	"text/tabwriter"
	"time"
)

// A Figure is one thing that was measured.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

// Figures is the result of a run.
type Figures []Figure

// WriteTable writes a line for each figure.
func (f Figures) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, figure := range f {
		fmt.Fprintf(table, "%s\t%s %s\n", figure.Name, Format(figure.Value), figure.Unit)
	}
	return table.Flush()
}

// Format writes a value for people: in groups of thousands, with decimals up to three digits.
func Format(value float64) string {
	if size := math.Abs(value); size < 99.95 && value != math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', min(3, 2-int(math.Floor(math.Log10(size)))), 64)
	}
	text := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func (r *run) record(name string, value float64, unit string) {
	r.figures = append(r.figures, Figure{name, value, unit})
}

func (r *run) recordRate(things string, count int, took time.Duration) {
	r.record(things+" a second", float64(count)/took.Seconds(), "")
}

func (r *run) recordSpread(name string, h *histogram) {
	r.record(name+" p50", milliseconds(h.quantile(0.5)), "ms")
	r.record(name+" p99", milliseconds(h.quantile(0.99)), "ms")
	r.record(name+" max", milliseconds(h.quantile(1)), "ms")
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// A histogram counts durations to within 1%: each power of two is cut into 128 buckets.
type histogram [64 << bucketBits]atomic.Int64

const bucketBits = 7

func (h *histogram) add(d time.Duration) {
	n := uint64(max(d, 0))
	shift := max(bits.Len64(n)-bucketBits-1, 0)
	h[shift<<bucketBits+int(n>>shift)].Add(1)
}

// quantile returns the upper bound of the bucket that holds the quantile q.
func (h *histogram) quantile(q float64) time.Duration {
	var total int64
	for i := range h {
		total += h[i].Load()
	}
	rank := int64(math.Ceil(q * float64(total)))
	i := 0
	for seen := h[0].Load(); seen < rank; seen += h[i].Load() {
		i++
	}
	shift := max(i>>bucketBits-1, 0)
	return time.Duration(i-shift<<bucketBits+1)<<shift - 1
}
