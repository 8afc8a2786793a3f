// Package configfile reads a YAML file of settings into variables, and names the line of whatever
// is wrong. It also reads the lists that people give the command, in a flag or in a file with one
// entry a line. It does not know what the settings mean. Its errors quote no text that could be a secret.
package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/thump/thump/internal/model"
)

// A File is a configuration file whose syntax is good.
type File struct {
	path string
	root *yaml.Node
	// lines has the line of each setting that has been decoded, by a name such as keys[0].can.
	lines map[string]int
}

// Read parses a file. One that holds nothing but comments has no settings.
func Read(path string) (*File, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	f := &File{path: path, root: &yaml.Node{Kind: yaml.MappingNode}, lines: map[string]int{}}
	var documents []yaml.Node
	if err := yaml.Load(content, &documents, yaml.WithAllDocuments()); err != nil {
		return nil, f.syntaxError(err)
	}
	for _, document := range documents {
		switch root := document.Content[0]; {
		case isNull(root):
		case len(f.root.Content) > 0:
			return nil, f.errorf(root.Line, `a second document starts here; remove the "---" above it`)
		default:
			f.root = root
		}
	}
	return f, nil
}

func (f *File) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s: line %d: %w", f.path, line, fmt.Errorf(format, args...))
}

// syntaxError adds the likely fix to what the parser says.
func (f *File) syntaxError(err error) error {
	const quoteIt = `put a value in double quotes if it starts with punctuation, as "*" and "@me" do`
	fault, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case !ok:
		return fmt.Errorf("%s: %w", f.path, err)
	case fault.Stage == yaml.ReaderStage:
		return fmt.Errorf("%s: %s; save the file as UTF-8 text", f.path, fault.Message)
	case fault.Stage != yaml.ScannerStage && fault.Stage != yaml.ParserStage: // these messages quote the value
		return f.errorf(fault.Mark.Line, "the value reads as an alias or a tag; %s", quoteIt)
	}
	problem := fault.Message
	if start := fault.ContextMark.Line; start != 0 && start != fault.Mark.Line {
		problem += fmt.Sprintf(" %s from line %d", fault.ContextMsg, start)
	}
	return f.errorf(fault.Mark.Line, "%s; indent evenly, use plain spaces and not tabs or no-break spaces, close each quote and bracket, and %s", problem, quoteIt)
}

// Text returns a setting of the top level as it is written, or "".
func (f *File) Text(name string) string {
	for i := 0; i+1 < len(f.root.Content); i += 2 {
		if f.root.Content[i].Value == name {
			return resolve(f.root.Content[i+1]).Value
		}
	}
	return ""
}

// Locate adds a line to a [model.SettingError] from checking what Decode read: that of the first of its
// settings that the file gave. Any other error stays as it is.
func (f *File) Locate(err error) error {
	mistake, ok := errors.AsType[*model.SettingError](err)
	if !ok {
		return err
	}
	for _, setting := range mistake.Settings {
		name := strings.TrimPrefix(string(setting), "--")
		entry, _, _ := strings.Cut(name, ".") // a field that is missing has no line, and its entry does
		if line := cmp.Or(f.lines[name], f.lines[name+"-file"], f.lines[entry]); line != 0 {
			return f.errorf(line, "%w", err)
		}
	}
	return err
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func join(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }
