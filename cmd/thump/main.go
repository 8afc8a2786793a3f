// Thump is a WebSocket push server, and the command line for working with one.
package main

import (
	"context"
	"os"
	"os/signal"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/thump/thump/internal/cli"
	"github.com/thump/thump/internal/cli/configfile"
	"github.com/thump/thump/internal/format/timetext"
)

type commands struct {
	Serve serveCommand `cmd:"" help:"Run a node."`
	cli.Commands
}

func newParser(into *commands) *kong.Kong {
	return kong.Must(into,
		kong.Name("thump"),
		kong.Description("A WebSocket push server with ordered history, and tasks that wait, retry and have priority."),
		kong.PostBuild(bindEnvironment),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeInt)),
	)
}

// bindEnvironment makes each setting of serve a variable too. One that is empty counts as unset,
// since that is how Compose and systemd pass on a setting that was left out. Only an empty list of
// public channels means none: taking it for the default would open what was meant to be shut.
func bindEnvironment(k *kong.Kong) error {
	for _, command := range k.Model.Children {
		for _, flag := range command.Flags {
			if command.Name == "serve" && flag.Name != "check" {
				flag.Envs = []string{variableOf(flag)}
				flag.Tag.Envs = flag.Envs
			}
		}
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "THUMP_") && value == "" && name != "THUMP_PUBLIC_CHANNELS" {
			_ = os.Unsetenv(name)
		}
	}
	return nil
}

func variableOf(flag *kong.Flag) string {
	return "THUMP_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// decodeDuration gives flags the syntax that the API has.
func decodeDuration(c *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := c.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	d, err := timetext.ParseDuration(text)
	target.SetInt(int64(d))
	return err
}

// decodeInt takes Go's literals, as kong does, and what the configuration file takes.
func decodeInt(c *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := c.Scan.PopValueInto("number", &text); err != nil {
		return err
	}
	if literal, err := strconv.ParseInt(text, 0, 0); err == nil {
		target.SetInt(literal)
		return nil
	}
	number, err := configfile.ParseInt(text)
	target.SetInt(int64(number))
	return err
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parser := newParser(new(commands))
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	for _, arg := range args {
		if !utf8.ValidString(arg) { // the parser would silently replace the bytes
			parser.Fatalf("an argument is not valid UTF-8; check the terminal's encoding")
		}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	command.BindTo(ctx, (*context.Context)(nil))
	parser.FatalIfErrorf(command.Run())
}
