package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/task/schedule"
)

type scheduleCommands struct {
	Put    schedulePutCommand    `cmd:"" help:"Create a schedule, or replace the one with its id."`
	Get    scheduleGetCommand    `cmd:"" help:"Show a schedule and its next three times."`
	List   scheduleListCommand   `cmd:"" help:"List the schedules."`
	Delete scheduleDeleteCommand `cmd:"" help:"Remove a schedule, and leave the tasks that it has made."`
}

type schedulePutCommand struct {
	ID   string `arg:"" help:"The schedule's id."`
	Cron string `required:"" placeholder:"LINE" help:"Five fields or @every and a duration, in single quotes."`
	TZ   string `name:"tz" placeholder:"ZONE" help:"The IANA zone of the five fields. UTC unless given."`
	taskFlags
	outputFlags
	nodeFlags
}

func (*schedulePutCommand) Help() string {
	return `It makes one task for each time of --cron. The target and DATA are as for task add.

Examples:

  thump schedule put digest --cron '0 9 * * MON' --tz Europe/Berlin --users 42,43 --inbox 'Your week'
  thump schedule put tick --cron '@every 90s' public:clock '{"tick":true}'`
}

func (c *schedulePutCommand) Run(ctx context.Context) error {
	// Unquoted, the line's other fields would pass for DATA, and the message would be about that.
	if _, err := schedule.ParseCron(c.Cron, time.UTC); err != nil {
		return fmt.Errorf("--cron %w", err)
	}
	task, users, err := c.task(ctx)
	if err != nil {
		return err
	}
	return c.use(func(node *client.Client) error {
		schedule, err := node.PutSchedule(ctx, client.NewSchedule{ID: c.ID, Cron: c.Cron, Zone: c.TZ, Task: task, Users: users})
		if err != nil {
			return err
		}
		return c.printSchedule(schedule)
	})
}

func (f outputFlags) printSchedule(s client.Schedule) error {
	if f.JSON {
		return printJSON(s)
	}
	rows := [][]string{{"Id", s.ID}, {"Cron", s.Cron}, {"Zone", s.Zone}, {"Task", brief(s.Task)}}
	for _, at := range s.Next {
		rows = append(rows, []string{"Next", moment(at)})
	}
	return printTable(rows)
}

type scheduleGetCommand struct {
	ID string `arg:"" help:"The schedule's id."`
	outputFlags
	nodeFlags
}

func (*scheduleGetCommand) Help() string {
	return `Examples:

  thump schedule get digest --json | jq .task`
}

func (c *scheduleGetCommand) Run(ctx context.Context) error {
	return c.use(func(node *client.Client) error {
		schedule, err := node.Schedule(ctx, c.ID)
		if err != nil {
			return err
		}
		return c.printSchedule(schedule)
	})
}

type scheduleListCommand struct {
	outputFlags
	nodeFlags
}

func (*scheduleListCommand) Help() string {
	return `Examples:

  thump schedule list`
}

func (c *scheduleListCommand) Run(ctx context.Context) error {
	return c.use(func(node *client.Client) error {
		var rows [][]string // and not the schedules, whose tasks may be large
		for s, err := range node.Schedules(ctx) {
			if err == nil && c.JSON {
				err = printJSON(s)
			}
			if err != nil {
				return err
			}
			next := "-"
			if len(s.Next) > 0 {
				next = relative(s.Next[0])
			}
			rows = append(rows, []string{s.ID, s.Cron, s.Zone, next, brief(s.Task)})
		}
		if c.JSON {
			return nil
		}
		return printList(c.outputFlags, rows, "There are no schedules.", []string{"ID", "CRON", "ZONE", "NEXT", "TASK"}, slices.Clone)
	})
}

type scheduleDeleteCommand struct {
	ID string `arg:"" help:"The schedule's id."`
	nodeFlags
}

func (*scheduleDeleteCommand) Help() string {
	return `Examples:

  thump schedule delete digest && thump group cancel digest`
}

func (c *scheduleDeleteCommand) Run(ctx context.Context) error {
	return c.use(func(node *client.Client) error {
		if err := node.DeleteSchedule(ctx, c.ID); err != nil {
			return err
		}
		return printLine("Deleted " + c.ID + ". The tasks that it has made stay.")
	})
}
