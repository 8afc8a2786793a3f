//go:build unix

// Package ops holds real nodes against what an operator relies on: flags, messages, logs, secrets,
// TLS, metrics, and the files in deploy.
package ops

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func freeAddr(t *testing.T) string {
	t.Helper()
	addr, err := testenv.FreeAddr()
	testenv.Require(t, err)
	return addr
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	testenv.Require(t, err)
	return string(content)
}

// writeFile returns the path of a new file.
func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	testenv.Require(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// A program is a child that the harness's nodes do not fit. It ends with the test.
type program struct {
	*testenv.Process
	t      *testing.T
	output string // the file with its stderr, and its stdout unless that was set
}

func start(t *testing.T, cmd *exec.Cmd) *program {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	testenv.Require(t, err)
	defer output.Close()
	if cmd.Stderr = output; cmd.Stdout == nil {
		cmd.Stdout = output
	}
	process, err := testenv.StartProcess(cmd)
	testenv.Require(t, err)
	p := &program{process, t, output.Name()}
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("output of %s:\n%s", cmd.Path, p.log())
		}
	})
	return p
}

func (p *program) log() string { return readFile(p.t, p.output) }

func (p *program) awaitLog(text string) {
	p.t.Helper()
	harness.Eventually(p.t, text+" in the output", func() bool {
		select {
		case <-p.Done():
			p.t.Fatalf("it ended with %v", p.Wait())
		default:
		}
		return strings.Contains(p.log(), text)
	})
}

// expectPush shows that a push sent to one endpoint reaches a client of another.
func expectPush(t *testing.T, from, to harness.Endpoint) {
	t.Helper()
	socket := to.Dial("channel=public:ops")
	defer socket.Close()
	socket.Until("subscribed")
	from.Publish("public:ops", "hello")
	if got := socket.Expect("push"); string(got.Data) != `"hello"` {
		t.Fatalf("got %s", got.Raw)
	}
}
