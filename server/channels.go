package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thump/thump/internal/model"
)

// A ChannelRule gives some channels settings of their own.
type ChannelRule struct {
	// Match is a pattern. "@me" matches every user's pushes and "@all" everyone's, and "*" neither.
	Match string
	// One that is nil follows the field of the same name in [Config].
	HistorySize  *int
	HistoryTTL   *time.Duration
	HistoryBytes *Size
	// Latest makes the channel a value and not a log: a subscriber that is new or behind gets only the newest push.
	Latest bool
	// Occupancy sends events when the channel gets its first subscriber and loses its last.
	Occupancy bool
}

func (c *Config) channelRules() (*model.ChannelRules, error) {
	all := &model.ChannelRules{Default: model.ChannelRule{HistorySize: c.HistorySize, HistoryTTL: c.HistoryTTL, HistoryBytes: int64(c.HistoryBytes)}}
	for i, given := range c.Channels {
		entry := model.MatchedRule{Match: given.Match, ChannelRule: model.ChannelRule{
			HistorySize:  *cmp.Or(given.HistorySize, &c.HistorySize),
			HistoryTTL:   *cmp.Or(given.HistoryTTL, &c.HistoryTTL),
			HistoryBytes: int64(*cmp.Or(given.HistoryBytes, &c.HistoryBytes)),
			Latest:       given.Latest,
			Occupancy:    given.Occupancy,
		}}
		if err := checkRule(entry); err != nil {
			return nil, fmt.Errorf("channels[%d].%w", i, err)
		}
		if slices.ContainsFunc(all.Entries, func(earlier model.MatchedRule) bool { return model.MatchTarget(earlier.Match, entry.Match) }) {
			c.Logger.Warn("a rule in channels never applies, since an earlier one matches all that it does; move it up", "match", entry.Match)
		}
		all.Entries = append(all.Entries, entry)
	}
	return all, nil
}

// checkRule starts its errors with the field that is wrong.
func checkRule(e model.MatchedRule) error {
	switch err := model.CheckTargetPattern(e.Match); {
	case e.Match == "":
		return errors.New(`match is missing; give a channel or a pattern, as in "chat:*"`)
	case err != nil:
		return fmt.Errorf("match: %w", err)
	case e.Latest && (e.HistorySize == 0 || e.HistoryBytes == 0):
		return errors.New("latest keeps its value in history; give history-size and history-bytes above 0")
	case e.Occupancy && e.Match == model.Me:
		return errors.New("occupancy is for channels; for users there are the events user.online and user.offline")
	}
	return cmp.Or(
		atLeast("history-size", e.HistorySize, 0),
		atLeast("history-ttl", e.HistoryTTL, time.Millisecond),
		atLeast("history-bytes", e.HistoryBytes, 0),
	)
}
