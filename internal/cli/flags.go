package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/thump/thump/internal/cli/textlist"
	"github.com/thump/thump/internal/format/timetext"
)

// readNames returns the list of a flag such as --users, or that of its -file, which has one name a line.
func readNames(flag string, listed []string, file string) (names []string, err error) {
	if file != "" {
		if names, err = textlist.ReadFile(file); err != nil {
			return nil, fmt.Errorf("%s-file: %w", flag, err)
		}
		return names, nil
	}
	if names = textlist.Tidy(listed); len(names) == 0 {
		return nil, fmt.Errorf("%s names nothing; give one name at least", flag)
	}
	return names, nil
}

// parseWhen reads a time, or how long ago it was. A bare number is no duration here, since it could be a year.
func parseWhen(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	_, notNumber := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if ago, err := timetext.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil && notNumber != nil {
		return time.Now().Add(-ago), nil
	}
	when, err := timetext.ParseTime(text, nil)
	if err != nil {
		return when, fmt.Errorf(`%s %w, or how long ago, as in "2h"`, flag, err)
	}
	return when, nil
}
