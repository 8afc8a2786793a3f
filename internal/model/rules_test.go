package model

import (
	"testing"
)

// numbered returns rules whose history sizes count from 1. The default's is 0.
func numbered(patterns ...string) *ChannelRules {
	r := new(ChannelRules)
	for i, match := range patterns {
		r.Entries = append(r.Entries, MatchedRule{match, ChannelRule{HistorySize: i + 1}})
	}
	return r
}

func TestTheFirstMatchWins(t *testing.T) {
	all, star := numbered("chat:vip", "chat:*", "chat:late", "*", "@me", "@all"), numbered("*")
	for _, c := range []struct {
		rules  *ChannelRules
		target Target
		want   int
	}{
		{all, "chat:vip", 1}, {all, "chat:late", 2}, {all, "chat", 4}, {all, User("chat:vip"), 5}, {all, All, 6},
		{star, "a", 1}, {star, User("ann"), 0}, {star, All, 0}, {numbered(), "a", 0},
	} {
		if got := c.rules.For(c.target).HistorySize; got != c.want {
			t.Errorf("%s has rule %d, want %d", c.target, got, c.want)
		}
		if n := testing.AllocsPerRun(10, func() { c.rules.For(c.target) }); n != 0 {
			t.Errorf("%s: %v allocations", c.target, n)
		}
	}
}
