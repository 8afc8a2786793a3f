package codec

import (
	"strings"

	"github.com/thump/thump/internal/model"
)

const (
	// MaxList is the number of targets in the longest list.
	MaxList = 100_000
	// MaxListBytes bounds the targets of a list times the size of its data.
	MaxListBytes = 256 << 20
)

// readTargets reads where a push goes: to one target, or to a list.
func readTargets(o *Object) (one model.Target, list []model.Target) {
	channels, users := o.Has("channels"), o.Has("users")
	switch {
	case !channels && !users:
		return readTarget(o), nil
	case channels && users, o.Has("channel"), o.Has("user"), o.Bool("all"):
		o.Failf(`give exactly one target: "channel", "channels", "user", "users" or "all": true`)
		return "", nil
	case channels:
		return "", readList(o, "channels", len(o.Raw("data")))
	}
	return "", readList(o, "users", len(o.Raw("data")))
}

// readList reads the field channels or users, in which each target may stand once.
func readList(o *Object, name string, dataSize int) []model.Target {
	array := o.Value(name)
	if array[0] != '[' {
		o.Failf("%s must be an array, not %s", name, model.Excerpt(array))
		return nil
	}
	count := 0
	for range values(array) {
		count++
	}
	switch {
	case count == 0:
		o.Failf("%s is empty; name one at least", name)
	case count > MaxList:
		o.Check(model.TooLarge.Errorf("%s has %d entries; the limit is %d, so split it", name, count, MaxList))
	case count*dataSize > MaxListBytes:
		o.Check(model.TooLarge.Errorf("%d %s times %d bytes of data is over 256 MiB; split the list", count, name, dataSize))
	}
	if o.Err() != nil {
		return nil
	}

	targets, seen := make([]model.Target, 0, count), make(map[model.Target]struct{}, count)
	entry := Object{fields: []field{{name: []byte(strings.TrimSuffix(name, "s"))}}}
	for value := range values(array) {
		entry.fields[0].value = value
		target := readListed(&entry, name)
		if _, twice := seen[target]; twice {
			entry.Failf("%s is listed twice; keep one", model.Excerpt(value))
		}
		if entry.Err() != nil {
			o.Failf("%s[%d]: %v", name, len(targets), entry.Err())
			return nil
		}
		targets, seen[target] = append(targets, target), struct{}{}
	}
	return targets
}

func readListed(entry *Object, list string) model.Target {
	if list == "users" {
		entry.Require("user")
		return model.User(entry.Key("user"))
	}
	channel := entry.Name("channel")
	entry.Check(model.CheckChannel(channel))
	return model.Target(channel)
}

func readTarget(o *Object) (target model.Target) {
	given := 0
	if o.Has("channel") {
		given++
		target = model.Target(o.Name("channel"))
		o.Check(model.CheckChannel(string(target)))
	}
	if o.Has("user") {
		given++
		target = model.User(o.Key("user"))
	}
	if o.Bool("all") {
		given++
		target = model.All
	}
	if given != 1 {
		o.Failf(`give exactly one target: "channel", "user" or "all": true`)
	}
	return target
}
