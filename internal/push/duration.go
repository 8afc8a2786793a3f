package push

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is the unit that durations write as "d".
const Day = 24 * time.Hour

// durationSyntax matches a number of seconds, or else days followed by what Go's durations allow.
var durationSyntax = regexp.MustCompile(`^(?:(\d*\.?\d+(?:[eE][-+]?\d+)?)|(?:(\d*\.?\d+)d)?((?:\d*\.?\d+(?:h|ms|m|s|us|µs|ns))*))$`)

// ParseDuration reads "90s", "1h30m", "7d" or a number of seconds. The error reads well after a field's name.
func ParseDuration(text string) (time.Duration, error) {
	unsigned, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	parts := durationSyntax.FindStringSubmatch(unsigned)
	if parts == nil || unsigned == "" {
		return 0, fmt.Errorf(`%q is not a duration; write "90s", "5m", "1h30m", "7d" or a number of seconds`, Excerpt(text))
	}
	// A part that is absent fails to parse, and so counts as zero.
	seconds, _ := strconv.ParseFloat(parts[1], 64)
	days, _ := strconv.ParseFloat(parts[2], 64)
	rest, err := time.ParseDuration("0s" + parts[3])
	whole := math.Round(seconds*float64(time.Second) + days*float64(Day))
	switch {
	case err != nil || whole+float64(rest) >= math.MaxInt64:
		return 0, fmt.Errorf("%q is too long; a bare number counts seconds", Excerpt(text))
	case negative && whole+float64(rest) > 0:
		return 0, fmt.Errorf("%q is negative; give zero or more", Excerpt(text))
	}
	return time.Duration(whole) + rest, nil
}

// ParseTime reads an RFC 3339 time. The error reads well after a field's name.
func ParseTime(text string) (time.Time, error) {
	// RFC 3339 allows a space for the T, and lower case; Go's layout does not. And strftime's %z
	// writes an offset with no colon.
	tidy := strings.ToUpper(strings.Replace(strings.TrimSpace(text), " ", "T", 1))
	at, err := time.Parse(time.RFC3339, tidy)
	if err != nil {
		at, err = time.Parse("2006-01-02T15:04:05Z0700", tidy)
	}
	if err != nil {
		return at, fmt.Errorf(`%q is not an RFC 3339 time with an offset; write "2027-01-31T09:00:00Z" or "2027-01-31T09:00:00+01:00"`, Excerpt(text))
	}
	return at, nil
}
