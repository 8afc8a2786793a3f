package model

import (
	"fmt"
	"strings"
)

// CheckPattern reports why text is not a pattern for [Match].
func CheckPattern(text string) error {
	if text == "*" || text == string(All) {
		return nil
	}
	name, isPrefix := strings.CutSuffix(text, "*")
	if strings.Contains(name, "*") || isPrefix && !strings.ContainsAny(name[len(name)-1:], ":./") {
		return fmt.Errorf(`pattern %.64q may have * only at its end, after ":", "." or "/", as in "room:*"`, text)
	}
	if err := CheckChannel(name); err != nil {
		return fmt.Errorf("pattern %.64q: %w", text, err)
	}
	return nil
}

// MatchPattern reports whether the pattern covers the channel. "*" covers every one, @all too.
func MatchPattern(pattern, channel string) bool {
	prefix, isPrefix := strings.CutSuffix(pattern, "*")
	return pattern == channel || isPrefix && strings.HasPrefix(channel, prefix)
}

// CheckTargetPattern reports why text is not a pattern for [MatchTarget].
func CheckTargetPattern(text string) error {
	switch {
	case text == Me || text == string(All):
		return nil
	case strings.HasPrefix(text, "@"):
		return fmt.Errorf(`pattern %.64q starts with "@"; write "@me" for every user or "@all" for everyone`, text)
	}
	return CheckPattern(text)
}

// MatchTarget reports whether the pattern covers a target, as [Target.Channel] names it.
// "@me" covers every user and "@all" everyone. "*" covers neither.
func MatchTarget(pattern, channel string) bool {
	if strings.HasPrefix(channel, "@") {
		return pattern == channel
	}
	return MatchPattern(pattern, channel)
}

// Prefixes set apart the channels and users whose names start with one of them.
type Prefixes []string

// Find returns the prefix that the name has, or the empty string.
func (prefixes Prefixes) Find(name string) string {
	for _, prefix := range prefixes {
		if strings.HasPrefix(name, prefix) {
			return prefix
		}
	}
	return ""
}
