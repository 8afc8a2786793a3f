// Package cli holds the commands that talk to a running node. They are built on package client,
// and leave the rules about pushes and tasks to the node.
package cli

import (
	"fmt"

	"github.com/thump/thump/internal/version"
)

// Commands is the grammar, for kong. Its caller binds a context and a mapper for durations.
type Commands struct {
	Publish publishCommand `cmd:"" help:"Send a push to a channel, a user or everyone."`
	Listen  listenCommand  `cmd:"" help:"Print what a subscriber gets, one JSON line a frame."`
	Task    taskCommands   `cmd:"" help:"Add, read, list, cancel and retry tasks."`
	Token   tokenCommand   `cmd:"" help:"Issue a client token."`
	Status  statusCommand  `cmd:"" help:"Show the nodes, brokers and task counts."`
	Bench   benchCommands  `cmd:"" help:"Put load on a node, verify all that arrives, and measure it."`
	Version versionCommand `cmd:"" help:"Print the version of this program."`
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("thump", version.String())
	return err
}
