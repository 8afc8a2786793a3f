package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/cli/textlist"
)

type tokenCommand struct {
	User     string         `arg:"" help:"The token's sub."`
	Channels []string       `xor:"grant" placeholder:"PATTERN" help:"What it grants, comma separated: names, *, or prefixes such as room:*."`
	Channel  string         `xor:"grant" placeholder:"NAME" help:"Make a channel token, which grants this channel and cannot open a connection."`
	Send     []string       `placeholder:"PATTERN" help:"Where the client may send to other subscribers. With --channel, that channel."`
	Info     string         `placeholder:"JSON" help:"Shown to the members of presence channels."`
	TTL      *time.Duration `name:"ttl" help:"How long it lasts. An hour unless given, or the node's --max-token-ttl if that is less."`
	outputFlags
	nodeFlags
}

func (*tokenCommand) Help() string {
	return `Examples:

  thump token 42
  thump token 42 --channels 'room:*,presence:lobby' --info '{"name":"Ada"}' --ttl 8h
  wscat -c "ws://127.0.0.1:8080/ws?token=$(thump token 42)"`
}

func (c *tokenCommand) Run(ctx context.Context) error {
	grant := client.Grant{User: c.User, Channels: textlist.Tidy(c.Channels), Channel: c.Channel, Send: textlist.Tidy(c.Send)}
	if c.TTL != nil {
		grant.TTL = *c.TTL
	}
	switch {
	case c.TTL != nil && *c.TTL == 0:
		return errors.New("--ttl must be more than zero; every token expires")
	case json.Valid([]byte(c.Info)):
		grant.Info = json.RawMessage(c.Info)
	case c.Info != "":
		return errors.New(`--info is not valid JSON; write it like '{"name":"Ada"}'`)
	}
	return c.use(func(node *client.Client) error {
		token, err := node.Token(ctx, grant)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(map[string]string{"token": token})
		}
		_, err = fmt.Println(token)
		return err
	})
}
