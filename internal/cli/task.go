package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/push"
)

type taskCommands struct {
	Add    taskAddCommand    `cmd:"" help:"Schedule a task."`
	Get    taskGetCommand    `cmd:"" help:"Show a task."`
	List   taskListCommand   `cmd:"" help:"List tasks, newest first."`
	Cancel taskCancelCommand `cmd:"" help:"Cancel tasks."`
	Retry  taskRetryCommand  `cmd:"" help:"Run dead tasks again."`
}

type taskAddCommand struct {
	messageFlags
	Delay      time.Duration `xor:"due" placeholder:"DURATION" help:"How long to wait, such as 90s, 1h30m or 7d."`
	At         string        `xor:"due" placeholder:"TIME" help:"When it is due, such as 2027-01-31T09:00:00+01:00."`
	Priority   *int          `placeholder:"0-9" help:"Higher goes first in a backlog. 0 unless given, or 5 for a core user."`
	MaxRetries *int          `placeholder:"N" help:"The node's --max-retries unless given."`
	Hold       time.Duration `placeholder:"DURATION" help:"How long to wait for an offline user without using attempts."`
	Replace    bool          `help:"Restart the task with this --id, whatever its state."`
	NoAck      bool          `help:"Send it once, as an ordinary push."`
	outputFlags
	nodeFlags
}

func (*taskAddCommand) Help() string {
	return `A task for a user is sent until a client acknowledges it. One for a channel or everyone becomes a push when due.

Examples:

  thump task add --user 42 '{"text":"Stand up"}' --delay 1h --id stand-up
  thump task add --user 42 '{"text":"Stand up"}' --delay 2h --id stand-up --replace
  thump task add public:news 'Doors are open' --at 2027-01-31T09:00:00Z`
}

func (c *taskAddCommand) Run(ctx context.Context) error {
	channel, data, err := c.read(ctx)
	if err != nil {
		return err
	}
	order := client.NewTask{
		Channel: channel, User: c.User, All: c.All, Data: data, Event: c.Event, ID: c.ID,
		Delay: c.Delay, Priority: c.Priority, MaxRetries: c.MaxRetries, Hold: c.Hold, Replace: c.Replace, NoAck: c.NoAck,
	}
	if c.At != "" {
		if order.At, err = push.ParseTime(c.At); err != nil {
			return fmt.Errorf("--at %w", err)
		}
	}
	return c.use(briefRetries, func(node *client.Client) error {
		task, err := node.AddTask(ctx, order)
		if err != nil {
			return err
		}
		if task.Duplicate && c.ID != "" && !c.JSON {
			fmt.Fprintln(os.Stderr, "This id is on record, so nothing changed. Add --replace to restart the task.")
		}
		return c.printTasks(task)
	})
}

type taskGetCommand struct {
	ID string `arg:"" help:"The task's id."`
	outputFlags
	nodeFlags
}

func (*taskGetCommand) Help() string {
	return `Examples:

  thump task get stand-up
  thump task get stand-up --json | jq -r .state`
}

func (c *taskGetCommand) Run(ctx context.Context) error {
	return c.use(briefRetries, func(node *client.Client) error {
		task, err := node.Task(ctx, c.ID)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(task)
		}
		return printTable(taskFacts(task))
	})
}

type taskListCommand struct {
	State string `placeholder:"STATE" help:"scheduled, pending, done, dead or cancelled."`
	User  string `short:"u" placeholder:"USER" help:"Only this user's."`
	Limit uint   `short:"n" default:"50" help:"The most to list. 0 is all."`
	outputFlags
	nodeFlags
}

func (*taskListCommand) Help() string {
	return `Examples:

  thump task list --state dead
  thump task list --user 42 --limit 0 --json`
}

// tablePage is the most rows that are held to be aligned together.
const tablePage = 1000

func (c *taskListCommand) Run(ctx context.Context) error {
	return c.use(briefRetries, func(node *client.Client) error {
		var page []client.Task
		var listed uint
		for task, err := range node.Tasks(ctx, client.TaskFilter{State: c.State, User: c.User}) {
			if err != nil {
				return errors.Join(c.printTasks(page...), err)
			}
			if listed++; listed > c.Limit && c.Limit > 0 {
				defer fmt.Fprintf(os.Stderr, "There are more than these %d; --limit 0 lists all.\n", c.Limit)
				break
			}
			if !c.JSON {
				task.Data = nil // the table does not show it, and it may be large
			}
			if page = append(page, task); c.JSON || len(page) == tablePage {
				if err := c.printTasks(page...); err != nil {
					return err
				}
				page = nil
			}
		}
		if listed == 0 && !c.JSON {
			fmt.Fprintln(os.Stderr, "No tasks match.")
		}
		return c.printTasks(page...)
	})
}

// taskChange is what cancelling and retrying share.
type taskChange struct {
	IDs []string `arg:"" name:"id" help:"The tasks' ids."`
	outputFlags
	nodeFlags
}

// each goes on past a task that is gone or in the wrong state, and reports those at the end.
func (c *taskChange) each(ctx context.Context, change func(*client.Client, context.Context, string) (client.Task, error)) error {
	return c.use(briefRetries, func(node *client.Client) error {
		var changed []client.Task
		var failures []error
		for _, id := range c.IDs {
			task, err := change(node, ctx, id)
			if err == nil {
				changed = append(changed, task)
				continue
			}
			failures = append(failures, err)
			if !errors.Is(err, client.ErrNotFound) && !errors.Is(err, client.ErrConflict) {
				break
			}
		}
		return errors.Join(append(failures, c.printTasks(changed...))...)
	})
}

type taskCancelCommand struct{ taskChange }

func (*taskCancelCommand) Help() string {
	return `Examples:

  thump task cancel stand-up`
}

func (c *taskCancelCommand) Run(ctx context.Context) error {
	return c.each(ctx, (*client.Client).CancelTask)
}

type taskRetryCommand struct{ taskChange }

func (*taskRetryCommand) Help() string {
	return `Each gets fresh attempts and its next revision.

Examples:

  thump task retry stand-up
  thump task list --state dead --limit 0 --json | jq -r .id | xargs thump task retry`
}

func (c *taskRetryCommand) Run(ctx context.Context) error {
	return c.each(ctx, (*client.Client).RetryTask)
}
