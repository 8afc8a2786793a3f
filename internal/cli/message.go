package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/thump/thump/internal/cli/configfile"
	"github.com/thump/thump/internal/format/codec"
)

const fromStdin = "-"

// messageFlags are what a push and a task share.
type messageFlags struct {
	First *string  `arg:"" optional:"" name:"channel" help:"Left out with --user or --all."`
	Rest  []string `arg:"" optional:"" name:"data" help:"JSON, plain words, or - for standard input."`
	User  string   `short:"u" xor:"target" placeholder:"USER" help:"Send to each connection of this user."`
	All   bool     `xor:"target" help:"Send to everyone."`
	Event string   `short:"e" placeholder:"NAME" help:"A name for clients to switch on."`
	Text  bool     `help:"Send DATA as a JSON string, whatever it looks like."`

	toList bool // a flag of the command's own names the targets
}

// split returns the channel, if that is the target, and DATA. Absent DATA is fallback, if there is one.
func (f *messageFlags) split(fallback string) (channel, data string, err error) {
	rest := f.Rest
	if f.First != nil {
		rest = append([]string{*f.First}, rest...)
	}
	if f.User == "" && !f.All && !f.toList {
		if len(rest) == 0 {
			return "", "", errors.New("give CHANNEL and DATA, or --user or --all and DATA; --help has examples")
		}
		channel, rest = rest[0], rest[1:]
	}
	switch {
	case len(rest) == 1:
		return channel, rest[0], nil
	case len(rest) > 1 && channel == "":
		return "", "", errors.New("with --user, --all or a list give DATA alone, in single quotes, and no channel")
	case len(rest) > 1:
		return "", "", fmt.Errorf("DATA is %d arguments; put it in single quotes", len(rest))
	case fallback == "":
		return "", "", errors.New("DATA is missing; give JSON or words after the target, or - to read standard input")
	}
	return channel, fallback, nil
}

// read returns the channel, if that is the target, and the data.
func (f *messageFlags) read(ctx context.Context) (channel string, data json.RawMessage, err error) {
	channel, arg, err := f.split("")
	if err != nil {
		return "", nil, err
	}
	source, text, asText := "DATA", []byte(arg), f.Text
	if arg == fromStdin {
		source = "standard input"
		if text, err = readStdin(ctx); err != nil {
			return "", nil, err
		}
	} else if !json.Valid(text) && strings.IndexAny(strings.TrimSpace(arg), `{["'`) != 0 {
		asText = true // words; what begins like JSON and is not is more likely a slip
	}
	if data, err = encodeData(text, asText); err != nil {
		return "", nil, fmt.Errorf("%s %w", source, err)
	}
	return channel, data, nil
}

// readStdin reads all but the last line end. It gives up when ctx ends, which a read cannot.
func readStdin(ctx context.Context) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(configfile.DecodeText(os.Stdin), codec.MaxBody+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err == nil && len(text) > codec.MaxBody {
			err = errors.New("standard input is over 8 MiB, which is more than a request may hold")
		}
		return bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r")), err
	}
}

// encodeData returns text as it is if it is JSON, or as a string. The error reads well after the text's source.
func encodeData(text []byte, asText bool) (json.RawMessage, error) {
	value := bytes.TrimSpace(text)
	switch {
	case !utf8.Valid(text):
		return nil, errors.New("is not valid UTF-8; save it as UTF-8")
	case asText:
		return codec.AppendString(nil, string(text)), nil
	case len(value) == 0:
		return nil, errors.New("is empty; give JSON, or add --text to send an empty string")
	case json.Valid(value):
		return value, nil
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	place, fix := "", "fix it, or add --text to send it as a string"
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && bytes.Contains(value, []byte("\n")) {
		place = fmt.Sprintf(" at line %d", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")))
		if first, _, _ := bytes.Cut(value, []byte("\n")); json.Valid(first) {
			fix = "for one push a line, use publish --lines"
		}
	}
	return nil, fmt.Errorf("is not valid JSON%s: %w; %s", place, err, fix)
}
