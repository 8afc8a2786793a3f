package timetext

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata"

	"github.com/thump/thump/internal/model"
)

// fixedSyntax is a zone that is only an offset, as Java, PHP and Python name it.
var fixedSyntax = regexp.MustCompile(`^(?:UTC|GMT)?([-+](?:0\d|1[0-4]):[0-5]\d)$`)

// LoadZone returns an IANA zone, or one that is a fixed offset. Its String loads it again. The error reads well after a field's name.
func LoadZone(name string) (*time.Location, error) {
	name = strings.TrimSpace(name)
	if name == "Z" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if fixed := fixedSyntax.FindStringSubmatch(name); fixed != nil {
		at, err := time.Parse("-07:00", fixed[1])
		_, offset := at.Zone()
		return time.FixedZone(fixed[1], offset), err
	}
	zone, err := time.LoadLocation(name)
	// These depend on the machine, so nodes could disagree on them.
	if err != nil || name == "" || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf(`%q is not an IANA time zone; write one such as "Europe/Berlin" or "UTC"`, model.Excerpt(name))
	}
	return zone, nil
}

// ZoneOffset returns how far the zone's clocks are ahead of UTC at t, and a later moment until which that holds.
func ZoneOffset(zone *time.Location, t time.Time) (offset time.Duration, until time.Time) {
	t = t.In(zone)
	_, seconds := t.Zone()
	if _, until = t.ZoneBounds(); !until.After(t) {
		// No change is ahead, or t is on the last day of a leap year, which ZoneBounds leaves out.
		until = t.Add(model.Day)
	}
	return time.Duration(seconds) * time.Second, until.UTC()
}

// ResolveLocal returns the first moment at which the zone's clocks show the time, which is given as
// if it were in UTC. If a change of the clocks skips it, that is the first moment after it.
func ResolveLocal(zone *time.Location, shown time.Time) time.Time {
	for from := shown.Add(-model.Day); ; {
		offset, until := ZoneOffset(zone, from)
		switch at := shown.Add(-offset); {
		case at.Before(from):
			return from
		case at.Before(until):
			return at
		}
		from = until
	}
}
