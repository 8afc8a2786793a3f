package record

import (
	"slices"
	"testing"
)

func TestCheckFindsWhatAScheduleGotWrong(t *testing.T) {
	sighted := func(f Firing) damage {
		return func(r *Record) { r.Schedule.Firings = append(r.Schedule.Firings, f) }
	}
	skipped := func(r *Record) { r.Schedule.Firings = slices.Delete(r.Schedule.Firings, 0, 1) }
	outage := func(at Moment) damage {
		return func(r *Record) { r.Outages = append(r.Outages, Outage{"n1", at, at + s}) }
	}
	gone := func(r *Record) { r.Schedule.Gone = true }
	for name, c := range map[string]struct {
		damages []damage
		want    []Rule
	}{
		"seen twice":              {[]damage{sighted(Firing{2 * s, 2 * s, 1})}, nil},
		"made twice":              {[]damage{sighted(Firing{2 * s, 3 * s, 1})}, []Rule{Repeat}},
		"replaced":                {[]damage{sighted(Firing{2 * s, 2 * s, 2})}, []Rule{Repeat}},
		"off the line":            {[]damage{sighted(Firing{s * 5 / 2, 3 * s, 1})}, []Rule{Phantom}},
		"after its deletion":      {[]damage{sighted(Firing{6 * s, 6 * s, 1})}, []Rule{Phantom}},
		"early":                   {[]damage{sighted(Firing{5 * s, 4 * s, 1})}, []Rule{Early}},
		"skipped":                 {[]damage{skipped}, []Rule{Missed}},
		"skipped in an outage":    {[]damage{skipped, outage(2 * s)}, nil},
		"skipped long before one": {[]damage{skipped, outage(30 * s)}, []Rule{Missed}},
		"gone":                    {[]damage{gone}, []Rule{WrongEnd}},
		"gone with Redis's data":  {[]damage{gone, loses(TaskRecords, 3*s)}, nil},
	} {
		r := &Record{Schedule: &Schedule{
			Sent: s, Accepted: s * 3 / 2, Awaited: s * 7 / 2, Deleted: 5 * s,
			Firings: []Firing{{2 * s, 2 * s, 1}, {3 * s, 3 * s, 1}, {4 * s, 4 * s, 1}},
		}}
		for _, harm := range c.damages {
			harm(r)
		}
		if got := Check(r); !slices.Equal(got.Broken(), c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
