package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/cli/textlist"
)

type timelineCommand struct {
	userArgument
	From string `placeholder:"WHEN" help:"Leave out what is earlier: a time with its offset, or how long ago, as in 2h."`
	To   string `placeholder:"WHEN" help:"Leave out what is later."`
	outputFlags
	nodeFlags
}

func (*timelineCommand) Help() string {
	return `Examples:

  thump timeline 42
  thump timeline 42 --from 30m
  thump timeline 42 --from 2027-01-31T10:00:00+01:00 --to 2027-01-31T10:05:00+01:00`
}

func (c *timelineCommand) Run(ctx context.Context) error {
	from, badFrom := parseWhen("--from", c.From)
	to, badTo := parseWhen("--to", c.To)
	if err := cmp.Or(badFrom, badTo); err != nil {
		return err
	}
	return c.use(func(node *client.Client) error {
		entries, err := node.Timeline(ctx, c.User, from, to)
		if err != nil {
			return err
		}
		return printList(c.outputFlags, entries, "Nothing is on record.", []string{"AT", "CONNECTION", "TYPE", "DETAIL"}, timelineRow)
	})
}

func timelineRow(e client.TimelineEntry) []string {
	details := []string{e.Node, e.Transport, e.UserAgent, e.Channel, e.Reason}
	if e.Code != 0 {
		details = slices.Insert(details, 0, strconv.Itoa(e.Code))
	}
	return []string{clock(e.At), e.Connection, e.Type, strings.Join(textlist.Tidy(details), ", ")}
}
