package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/thump/thump/client"
)

type channelsCommand struct {
	Channel string `arg:"" optional:"" help:"Count the subscribers of this channel alone."`
	Prefix  string `placeholder:"TEXT" help:"Only names that start with this."`
	Sort    string `enum:"name,subscribers,rate" default:"subscribers" help:"name, subscribers or rate."`
	Limit   int    `short:"n" default:"50" help:"How many to show, up to 1000. With --sort name, 0 is all."`
	queryFlags
}

func (*channelsCommand) Help() string {
	return `Examples:

  thump channels
  thump channels --sort rate --prefix ticker: --limit 10
  thump channels --sort name --limit 0 --json
  thump channels room:7`
}

func (c *channelsCommand) Run(ctx context.Context) error {
	switch {
	case c.Channel != "" && (c.Prefix != "" || strings.Contains(c.Channel, "*")):
		return errors.New("give one channel's name, or for many the start of their names, as in `--prefix room:`")
	case c.Limit == 0 && c.Sort != "name":
		return errors.New("--limit 0 needs --sort name; a top has up to 1000")
	case c.Channel != "":
		return c.count(ctx)
	}
	return showList(c.queryFlags, channelListing, func(node *client.Client) iter.Seq2[client.Channel, error] { return itemsOf(c.list(ctx, node)) })
}

func (c *channelsCommand) count(ctx context.Context) error {
	text := func(s client.Subscribers) table { return table{{count(s.Count, "subscriber", "subscribers")}} }
	return show(c.queryFlags, text, func(node *client.Client) (client.Subscribers, error) {
		subscribers, err := node.Subscribers(ctx, c.Channel)
		warnUnanswered(subscribers.Unanswered)
		return subscribers, err
	})
}

var channelListing = listing[client.Channel]{
	none:    "No channel has a subscriber.",
	heading: []string{"CHANNEL", "SUBSCRIBERS", "PUSHES/S"},
	cells: func(ch client.Channel) []string {
		return []string{ch.Name, strconv.Itoa(ch.Subscribers), fmt.Sprintf("%.1f", ch.PushesPerSecond)}
	},
}

func (c *channelsCommand) list(ctx context.Context, node *client.Client) (channels []client.Channel, err error) {
	for query := (client.ChannelQuery{Prefix: c.Prefix, Sort: c.Sort, Limit: cmp.Or(c.Limit, maxPage)}); ; {
		page, err := node.Channels(ctx, query)
		if err != nil {
			return nil, err
		}
		warnUnanswered(page.Unanswered)
		channels, query.After = append(channels, page.Channels...), page.Next
		if c.Limit != 0 || page.Next == "" {
			return channels, nil
		}
	}
}

func warnUnanswered(nodes []string) {
	if len(nodes) > 0 {
		fmt.Fprintf(os.Stderr, "thump: the figures may be too low, since these nodes did not answer: %s\n", strings.Join(nodes, ", "))
	}
}

type presenceCommand struct {
	Channel string `arg:"" help:"A channel that matches --presence-channels."`
	queryFlags
}

func (*presenceCommand) Help() string {
	return `Examples:

  thump presence presence:lobby`
}

var memberListing = listing[client.Member]{
	none:    "Nobody is present. Members are tracked only in channels that match --presence-channels.",
	heading: []string{"USER", "INFO"},
	cells:   func(m client.Member) []string { return []string{m.User, brief(m.Info)} },
}

func (c *presenceCommand) Run(ctx context.Context) error {
	return showList(c.queryFlags, memberListing, func(node *client.Client) iter.Seq2[client.Member, error] {
		presence, err := node.Presence(ctx, c.Channel)
		if presence.Total > len(presence.Members) {
			fmt.Fprintf(os.Stderr, "thump: these are %d of %d members\n", len(presence.Members), presence.Total)
		}
		return itemsOf(presence.Members, err)
	})
}
