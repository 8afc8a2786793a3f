package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/thump/thump/client"
)

type publishCommand struct {
	messageFlags
	Lines    bool `help:"Read standard input, and send each line as the data of one push. With --id, a line's id is ID:NUMBER."`
	Volatile bool `help:"Skip history: no cursor, no duplicate check, at most once."`
	outputFlags
	nodeFlags
}

func (*publishCommand) Help() string {
	return `Examples:

  thump publish public:demo Hello
  thump publish room:7 '{"text":"Hello"}' --event message
  thump publish --user 42 - < invoice.json
  thump publish public:scores --lines < scores.jsonl
  tail -f app.log | thump publish logs --lines --text`
}

func (c *publishCommand) Run(ctx context.Context) error {
	if c.Lines {
		return c.runLines(ctx)
	}
	channel, data, err := c.read(ctx)
	if err != nil {
		return err
	}
	one := c.push(channel)
	one.Data = data
	return c.use(briefRetries, func(node *client.Client) error {
		receipt, err := node.Publish(ctx, one)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(receipt)
		case receipt.Duplicate:
			_, err = fmt.Printf("Already published %s; nothing was sent.\n", receipt.ID)
		default:
			_, err = fmt.Printf("Published %s.\n", receipt.ID)
		}
		return err
	})
}

func (c *publishCommand) push(channel string) client.Push {
	return client.Push{Channel: channel, User: c.User, All: c.All, Event: c.Event, ID: c.ID, Volatile: c.Volatile}
}

func (c *publishCommand) runLines(ctx context.Context) error {
	channel, data, err := c.split(fromStdin)
	if err != nil {
		return err
	}
	if data != fromStdin {
		return errors.New("--lines reads standard input and takes no DATA; for a file, write --lines < FILE")
	}
	// With the client's full patience, so that a long run outlasts a node's restart.
	return c.use(0, func(node *client.Client) error {
		run := lineRun{node: node, template: c.push(channel), json: c.JSON}
		return run.publish(ctx, c.Text)
	})
}
