//go:build unix

// Package cli runs the commands of the real binary against real nodes.
package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A shell runs commands with some variables set, and perhaps a directory or input.
type shell struct {
	t     *testing.T
	env   []string
	dir   string
	stdin string
}

func newShell(t *testing.T, flags ...string) (shell, *harness.Node) {
	t.Helper()
	t.Parallel()
	node := harness.Single(t, flags...)
	return shell{t: t, env: []string{"THUMP_URL=" + node.URL, "THUMP_API_KEY=" + harness.APIKey}}, node
}

func (s shell) piping(input string) shell {
	s.stdin = input
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := harness.Command(s.t, args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, s.env...), strings.NewReader(s.stdin)
	if s.dir != "" {
		cmd.Dir = s.dir
	}
	return cmd
}

// ok returns the output of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("thump %q: %v: %s", args, err, &stderr)
	}
	return string(output)
}

// fails runs a command that must fail with these words, and not show the key.
func (s shell) fails(words string, args ...string) {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	if err := cmd.Run(); err == nil || !strings.Contains(stderr.String(), words) || strings.Contains(stderr.String(), harness.APIKey) {
		s.t.Errorf("thump %q: %v: %.500s\nwant a failure with %q", args, err, &stderr, words)
	}
}

// A job is a command that runs beside the test, with its output in a file.
type job struct {
	*testenv.Process
	t    *testing.T
	path string
}

func start(t *testing.T, cmd *exec.Cmd) job {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	testenv.Require(t, err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	process, err := testenv.StartProcess(cmd)
	testenv.Require(t, err)
	t.Cleanup(process.Kill)
	return job{process, t, file.Name()}
}

func (j job) output() string {
	text, _ := os.ReadFile(j.path)
	return string(text)
}

func (j job) await(text string) {
	j.t.Helper()
	harness.Eventually(j.t, text, func() bool { return strings.Contains(j.output(), text) })
}

// history returns the data of each push at a path such as "channels/a".
func history(node *harness.Node, of string) (data []string) {
	var answer struct {
		Pushes []struct{ Data json.RawMessage }
	}
	node.Get("/v1/" + of + "/history?limit=1000").Want(200).Decode(&answer)
	for _, push := range answer.Pushes {
		data = append(data, string(push.Data))
	}
	return data
}

func object(t *testing.T, text string) (o harness.Object) {
	t.Helper()
	testenv.Require(t, json.Unmarshal([]byte(text), &o))
	return o
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
