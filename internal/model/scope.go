package model

import (
	"slices"
)

// A Scope is the targets that a backend may see and change. Nil is all of them. Otherwise it has
// [Patterns] of channels, "@me" for every user and "@all" for everyone; "*" includes neither.
type Scope []string

// Allows takes a target as [Target.Channel] names it.
func (s Scope) Allows(channel string) bool {
	if channel == Me || channel == string(All) {
		return s == nil || slices.Contains(s, channel)
	}
	return s == nil || Patterns(s).Match(channel)
}
