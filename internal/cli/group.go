package cli

import (
	"context"
	"fmt"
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
	outputFlags
	nodeFlags
}

func (*groupGetCommand) Help() string {
	return `Examples:

  thump group get sale`
}

func (c *groupGetCommand) Run(ctx context.Context) error {
	return c.use(func(node *client.Client) error {
		group, err := node.Group(ctx, c.Group)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(group)
		}
		var heading, counts []string
		for _, state := range slices.Concat(model.States, []model.State{"skipped"}) {
			if n, given := group.Tasks[string(state)]; given {
				heading, counts = append(heading, strings.ToUpper(string(state))), append(counts, strconv.Itoa(n))
			}
		}
		return printTable([][]string{heading, counts})
	})
}

type groupCancelCommand struct {
	Group string        `arg:"" help:"The group's name."`
	Close time.Duration `placeholder:"DURATION" help:"Also cancel the tasks that are posted to it in this time."`
	outputFlags
	nodeFlags
}

func (*groupCancelCommand) Help() string {
	return `Examples:

  thump group cancel sale
  thump group cancel order:7 --close 1h`
}

func (c *groupCancelCommand) Run(ctx context.Context) error {
	return c.use(func(node *client.Client) error {
		switch err := node.CancelGroup(ctx, c.Group, c.Close); {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(map[string]string{"group": c.Group})
		case c.Close > 0:
			return printLine(fmt.Sprintf("Cancelled any tasks of %s, and closed it for %v.", c.Group, c.Close))
		}
		return printLine(fmt.Sprintf("Cancelled any tasks of %s.", c.Group))
	})
}
