package model

import (
	"slices"
)

// Patterns is a set of channels, in the syntax of package pattern.
type Patterns []string

// ParsePatterns checks each pattern.
func ParsePatterns(patterns []string) (Patterns, error) {
	for _, text := range patterns {
		if err := CheckPattern(text); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

// Match reports whether a pattern covers the channel. "*" covers every one, @all too.
func (p Patterns) Match(channel string) bool {
	return slices.ContainsFunc(p, func(text string) bool { return MatchPattern(text, channel) })
}
