//go:build unix

package harness

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
)

// A Node is one `thump serve`. It keeps its address and its log across restarts.
//
// Its settings come as environment variables, so any flag overrides them. A
// data race, a panic or a secret in its log fails the test, and a failed test
// shows the log.
type Node struct {
	Endpoint
	Addr    string // 127.0.0.1:port
	DataDir string // of a single node
	Binary  string // what its next start runs

	flags   []string
	env     []string
	logFile string
	process *testenv.Process
}

func newNode(t testing.TB, binary string, flags []string) *Node {
	t.Helper()
	if binary == "" {
		binary = Binary(t)
	}
	addr, err := testenv.FreeAddr()
	testenv.Require(t, err)
	return &Node{
		Endpoint: At(t, "http://"+addr),
		Addr:     addr,
		Binary:   binary,
		flags:    flags,
		logFile:  filepath.Join(t.TempDir(), "log"),
		env: append(cleanEnv(),
			"THUMP_LISTEN="+addr,
			"THUMP_API_KEY="+APIKey,
			"THUMP_TOKEN_SECRET="+TokenSecret,
			"THUMP_DRAIN_DELAY=0s",
		),
	}
}

// Launch starts the process of a node that was stopped or killed, and does not
// wait for it.
func (n *Node) Launch() {
	n.t.Helper()
	// A file, because what comes through a pipe can lag behind the node's answers.
	log, err := os.OpenFile(n.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testenv.Require(n.t, err)
	defer log.Close()
	cmd := exec.Command(n.Binary, append([]string{"serve"}, n.flags...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = n.env, log, log
	process, err := testenv.StartProcess(cmd)
	testenv.Require(n.t, err)
	n.process = process
}

// AwaitReady waits until the node is ready and reaches its brokers.
func (n *Node) AwaitReady() {
	n.t.Helper()
	testenv.Require(n.t, n.process.Await(func() error {
		r, err := n.Do(n.t.Context(), http.MethodGet, "/readyz?strict", nil)
		if err == nil && r.Status != http.StatusOK {
			return fmt.Errorf("/readyz says %s", r.Body)
		}
		return err
	}))
}

// Restart stops the node if it is running, starts it again and waits until it
// is ready. Flags, if there are any, replace those it had.
func (n *Node) Restart(flags ...string) {
	n.t.Helper()
	if n.Running() {
		n.Stop()
	}
	if len(flags) > 0 {
		n.flags = flags
	}
	n.Launch()
	n.AwaitReady()
}

// AddFlags adds to the flags that the node has from its next start.
func (n *Node) AddFlags(flags ...string) { n.flags = slices.Concat(n.flags, flags) }

// Stop sends SIGTERM and waits for the end. The exit status must be 0.
func (n *Node) Stop() {
	n.t.Helper()
	if err := n.process.Stop(); err != nil {
		n.t.Errorf("node %s after SIGTERM: %v", n.Addr, err)
	}
	n.client.CloseIdleConnections()
}

// Kill is kill -9, and waits for the end.
func (n *Node) Kill() {
	n.process.Kill()
	n.client.CloseIdleConnections()
}

// Freeze suspends the process, which leaves its sockets open and silent. Once it returns, the node
// answers nothing.
func (n *Node) Freeze() {
	n.t.Helper()
	testenv.Require(n.t, n.process.Freeze())
}

// Thaw lets a frozen node go on.
func (n *Node) Thaw() { n.process.Thaw() }

// Process returns the node's current process, to signal or wait for.
func (n *Node) Process() *testenv.Process { return n.process }

// Running reports whether the process has yet to end.
func (n *Node) Running() bool {
	select {
	case <-n.process.Done():
		return false
	default:
		return true
	}
}

// Log returns all that the node has written to stdout and stderr so far.
// To look for something that it has yet to write, use AwaitLog.
func (n *Node) Log() string {
	n.t.Helper()
	text, err := os.ReadFile(n.logFile)
	testenv.Require(n.t, err)
	return string(text)
}

// AwaitLog waits until the log contains text.
func (n *Node) AwaitLog(text string) {
	n.t.Helper()
	Eventually(n.t, fmt.Sprintf("%q in the log", text), func() bool { return strings.Contains(n.Log(), text) })
}

func (n *Node) finish() {
	if n.process != nil {
		n.Kill()
	}
	log := n.Log()
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "panic serving", "fatal error: ", APIKey, TokenSecret} {
		if at := strings.Index(log, sign); at >= 0 {
			n.t.Errorf("node %s logged:\n%.8000s", n.Addr, log[at:])
		}
	}
	if n.t.Failed() {
		n.t.Logf("log of node %s:\n%s", n.Addr, log[max(0, len(log)-16<<10):])
	}
}

// For returns the node as a subtest sees it: its helpers fail t, and its sockets end with t.
// Starting and stopping stay with the test that owns the node.
func (n *Node) For(t testing.TB) *Node {
	view := *n
	view.t = t
	return &view
}
