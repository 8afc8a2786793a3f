//go:build linux

package main

import (
	"bytes"
	"fmt"

	"github.com/thump/thump/internal/cli/bench"
)

const (
	panelWidth, panelHeight = 440, 170
	labelWidth, barWidth    = 125, 230
	barPitch, barHeight     = 24, 16
)

var panels = []struct{ title, row, figure string }{
	{"Burst to 1,000: CPU a delivery", "burst", cpuADelivery},
	{"2 pushes a second to 10,000: CPU a delivery", "paced", cpuADelivery},
	{"Memory a connection, at 10,000", "paced", memory},
	{"A channel each, 5,000: CPU a push", "channel-each", cpuAPush},
}

// chart draws the medians as bars from zero, two panels to a line.
func (log *results) chart() []byte {
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Thump beside its peers. Shorter is better.</title>
<rect width="100%%" height="100%%" fill="#fff"/>
`, 2*panelWidth, len(panels)/2*panelHeight)
	for i, p := range panels {
		fmt.Fprintf(&svg, "<g transform=\"translate(%d %d)\">\n<text x=\"12\" y=\"26\" font-weight=\"bold\">%s</text>\n", i%2*panelWidth, i/2*panelHeight, p.title)
		log.drawBars(&svg, p.row, p.figure)
		svg.WriteString("</g>\n")
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

func (log *results) drawBars(svg *bytes.Buffer, row, figure string) {
	var names []string
	longest := 0.0
	for _, t := range allTrials() {
		if t.server.name == released.name {
			continue // the chart is of peers
		}
		// The floor keeps nothing of a connection, so its memory is no floor for a server's.
		if s := log.sample(row, t.server.name, figure); t.name == row && len(s.values) > 0 && (t.server.name != floor.name || figure != memory) {
			names, longest = append(names, t.server.name), max(longest, s.median())
		}
	}
	for i, name := range names {
		s, y, fill := log.sample(row, name, figure), 42+i*barPitch, "#9aa4af"
		if name == thump.name {
			fill = "#d9480f"
		}
		width := barWidth * s.median() / longest
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y+13, name)
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, labelWidth, y, width, barHeight, fill)
		fmt.Fprintf(svg, "<text x=\"%.1f\" y=\"%d\">%s %s</text>\n", labelWidth+width+6, y+13, bench.Format(s.median()), s.unit)
	}
}
