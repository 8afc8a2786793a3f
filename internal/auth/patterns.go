package auth

import (
	"fmt"
	"strings"

	"github.com/thump/thump/internal/push"
)

// Patterns is a set of channels. Each pattern is an exact name, "*" alone, or
// a prefix that ends in ":*", ".*" or "/*". The separator is required so that
// a grant for room 1 can never reach room 10.
type Patterns []string

// ParsePatterns checks each pattern.
func ParsePatterns(patterns []string) (Patterns, error) {
	for _, pattern := range patterns {
		if err := checkPattern(pattern); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

func checkPattern(pattern string) error {
	if pattern == "*" || pattern == "@all" {
		return nil
	}
	name, isPrefix := strings.CutSuffix(pattern, "*")
	if strings.Contains(name, "*") || isPrefix && !strings.ContainsAny(name[len(name)-1:], ":./") {
		return fmt.Errorf(`pattern %.64q may have * only at its end, after ":", "." or "/", as in "room:*"`, pattern)
	}
	if err := push.CheckChannel(name); err != nil {
		return fmt.Errorf("pattern %.64q: %w", pattern, err)
	}
	return nil
}

// Match reports whether a pattern covers the channel. "*" covers every one,
// @all too.
func (p Patterns) Match(channel string) bool {
	for _, pattern := range p {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		if pattern == channel || isPrefix && strings.HasPrefix(channel, prefix) {
			return true
		}
	}
	return false
}
