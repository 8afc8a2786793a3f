package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/thump/thump/client"
)

type listenCommand struct {
	Channels []string `arg:"" optional:"" name:"channel" help:"Channels to subscribe to."`
	User     string   `short:"u" placeholder:"USER" help:"Connect as this user, with a token for the channels. Needs the API key."`
	Token    string   `env:"THUMP_TOKEN" placeholder:"JWT" help:"Connect with this token, until it expires."`
	Ack      bool     `help:"Acknowledge each task once it is printed. The user's other clients then drop it."`
	Since    []string `sep:"none" placeholder:"CHANNEL=CURSOR" help:"Resume a channel. Repeatable. With one channel, the cursor alone will do."`
	Last     int      `placeholder:"N" help:"Start each channel with its newest N pushes, unless --since names it."`
	Count    uint     `short:"n" placeholder:"N" help:"Exit after this many pushes and tasks."`
	nodeFlags
}

func (*listenCommand) Help() string {
	return `It reconnects and resumes by itself. Without --user or --token it gets public channels only.

Examples:

  thump listen public:demo
  thump listen room:7 room:8 --user 42
  thump listen --user 42 --ack
  thump listen public:scores | jq -c 'select(.type == "push").data'`
}

func (c *listenCommand) Run(ctx context.Context) error {
	anonymous := c.User == "" && c.Token == ""
	switch {
	case anonymous && len(c.Channels) == 0:
		return errors.New("give a channel, such as public:demo, or --user")
	case anonymous && c.Ack:
		return errors.New("--ack needs --user or --token, since tasks go to users")
	}
	since, err := c.cursors(anonymous)
	if err != nil {
		return err
	}
	listen := func(node *client.Client) error { return c.listen(ctx, node, since) }
	if c.User != "" {
		return c.use(listen)
	}
	err = c.useConfig(client.Config{}, listen)
	if anonymous && errors.Is(err, client.ErrForbidden) {
		return fmt.Errorf("%w (here: add --user NAME)", err)
	}
	return err
}

func (c *listenCommand) cursors(anonymous bool) (map[string]string, error) {
	cursors := map[string]string{}
	for _, entry := range c.Since {
		at := strings.LastIndex(entry, "=")
		channel := entry[:max(at, 0)]
		if at < 0 && len(c.Channels) == 1 {
			channel = c.Channels[0]
		}
		if !slices.Contains(c.Channels, channel) && (anonymous || !isOwn(channel)) {
			return nil, fmt.Errorf("--since %q names none of the channels; write --since CHANNEL=CURSOR", entry)
		}
		cursors[channel] = entry[at+1:]
	}
	return cursors, nil
}

// isOwn reports whether every token has the channel, with no grant.
func isOwn(channel string) bool { return channel == "@me" || channel == "@all" }

func (c *listenCommand) listen(interrupted context.Context, node *client.Client, since map[string]string) error {
	ctx, stop := context.WithCancel(interrupted)
	defer stop()
	var (
		connected bool
		printed   uint
		failure   error
	)
	listener := client.Listener{
		Channels: c.Channels,
		Since:    since,
		Last:     c.Last,
		Token:    c.tokens(node),
		OnFrame: func(frame client.Frame) error {
			connected = true
			if frame.Type == "cursor" {
				return nil // it stands for a push that this connection is not to see
			}
			if frame.Type == "push" || frame.Type == "task" {
				if printed++; printed == c.Count {
					stop() // the task's ack still goes
				}
			}
			return printJSON(frame.Raw)
		},
		OnRetry: func(err error) {
			if connected {
				fmt.Fprintf(os.Stderr, "thump: %v; reconnecting\n", err)
				return
			}
			failure = err // a node that never answered is more likely the wrong address
			stop()
		},
	}
	if c.Ack {
		listener.OnTask = func(client.Frame) error { return nil }
	}
	if err := node.Listen(ctx, listener); !errors.Is(err, context.Canceled) {
		return err
	}
	return failure
}

func (c *listenCommand) tokens(node *client.Client) func(context.Context) (string, error) {
	grant := client.Grant{User: c.User, Channels: slices.DeleteFunc(slices.Clone(c.Channels), isOwn)}
	return func(ctx context.Context) (string, error) {
		if c.User == "" {
			return strings.TrimSpace(c.Token), nil
		}
		return node.Token(ctx, grant)
	}
}
