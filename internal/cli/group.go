package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/model"
)

type groupCommands struct {
	Get    groupGetCommand    `cmd:"" help:"Count a group's tasks by state."`
	Cancel groupCancelCommand `cmd:"" help:"Cancel a group's tasks."`
}

type groupGetCommand struct {
	Group string `arg:"" help:"The group's name."`
	queryFlags
}

func (*groupGetCommand) Help() string {
	return `Examples:

  thump group get sale`
}

func (c *groupGetCommand) Run(ctx context.Context) error {
	return show(c.queryFlags, groupCounts, func(node *client.Client) (client.Group, error) { return node.Group(ctx, c.Group) })
}

func groupCounts(group client.Group) table {
	var heading, counts []string
	for _, state := range slices.Concat(model.States, []model.State{"skipped"}) {
		if n, given := group.Tasks[string(state)]; given {
			heading, counts = append(heading, strings.ToUpper(string(state))), append(counts, strconv.Itoa(n))
		}
	}
	return table{heading, counts}
}

type groupCancelCommand struct {
	Group string        `arg:"" help:"The group's name."`
	Close time.Duration `placeholder:"DURATION" help:"Also cancel the tasks that are posted to it in this time."`
	queryFlags
}

func (*groupCancelCommand) Help() string {
	return `Examples:

  thump group cancel sale
  thump group cancel order:7 --close 1h`
}

func (c *groupCancelCommand) Run(ctx context.Context) error {
	text := func(any) table {
		if c.Close > 0 {
			return sentence("Cancelled any tasks of %s, and closed it for %v.", c.Group, c.Close)
		}
		return sentence("Cancelled any tasks of %s.", c.Group)
	}
	return show(c.queryFlags, text, func(node *client.Client) (any, error) {
		return map[string]string{"group": c.Group}, node.CancelGroup(ctx, c.Group, c.Close)
	})
}
