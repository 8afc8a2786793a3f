//go:build unix

package browser

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/link"
	"github.com/thump/thump/test/harness"
)

// A library is eventsource-library.js, running.
type library struct {
	t     *testing.T
	name  string
	lines *bufio.Scanner
}

type libraries []library

func startLibraries(t *testing.T, url string) (all libraries) {
	t.Helper()
	needNode(t)
	for _, name := range []string{"event-source-polyfill", "@microsoft/fetch-event-source"} {
		output, input, err := os.Pipe()
		testenv.Require(t, err)
		cmd := exec.Command("node", "eventsource-library.js", name, url)
		cmd.Stdout, cmd.Stderr = input, os.Stderr
		process, err := testenv.StartProcess(cmd)
		testenv.Require(t, errors.Join(err, input.Close(), output.SetReadDeadline(time.Now().Add(4*harness.Patience))))
		t.Cleanup(func() {
			process.Kill()
			_ = output.Close()
		})
		all = append(all, library{t, name, bufio.NewScanner(output)})
	}
	return all
}

// expect reads each library's next line, apart from those that only say that it has connected or is about to.
func (all libraries) expect(want string) {
	for _, l := range all {
		l.t.Helper()
		for {
			if !l.lines.Scan() {
				l.t.Fatalf("%s stopped (%v) before %q", l.name, l.lines.Err(), want)
			}
			if got := l.lines.Text(); got == want {
				break
			} else if got != "hello" && got != "subscribed" && got != "close" {
				l.t.Fatalf("%s got %q, want %q", l.name, got, want)
			}
		}
	}
}

// A fault takes the libraries' connections away. It is over when it returns, and calls meanwhile before that.
type fault func(node *harness.Node, link *link.Link, meanwhile func())

func cutLink(_ *harness.Node, link *link.Link, meanwhile func()) {
	link.Cut()
	meanwhile()
	link.Mend()
}

func restartAfter(end func(*harness.Node)) fault {
	return func(node *harness.Node, _ *link.Link, meanwhile func()) {
		end(node)
		meanwhile()
		node.Launch()
		node.AwaitReady()
	}
}

func TestEventSourceLibrariesMissNothing(t *testing.T) {
	t.Parallel()
	kill, stop := restartAfter((*harness.Node).Kill), restartAfter((*harness.Node).Stop)
	for name, c := range map[string]struct {
		fault  fault
		http10 bool
	}{
		"a cut link": {cutLink, false}, "a killed node": {kill, false}, "a stopped node": {stop, false},
		"a killed node behind a default nginx": {kill, true}, "a stopped node behind a default nginx": {stop, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := harness.NewCluster(t, "--ping-interval=1s")
			node, other := cluster.Start(), cluster.Start()
			front := node.Addr
			if c.http10 {
				front = startDefaultNginx(t, node.Addr, other.Addr)
			}
			link := link.New(t, front)
			all := startLibraries(t, "http://"+link.Addr+"/sse?channel=public:news")
			all.expect("subscribed")

			// This later stream gets its second keepalive after the libraries have had one.
			later := node.Stream("")
			for keepalives := 0; keepalives < 2; {
				if line, _ := later.Line(); line == ":" {
					keepalives++
				}
			}
			other.Publish("public:news", 1)
			all.expect("push 1")

			c.fault(node, link, func() {
				other.Publish("public:news", 2)
				other.Publish("public:news", 3)
			})
			all.expect("subscribed")
			other.Publish("public:news", 4)
			for n := 2; n <= 4; n++ {
				all.expect(fmt.Sprint("push ", n))
			}
		})
	}
}

// startDefaultNginx starts a proxy that speaks HTTP/1.0 to a node and its backup, and returns its address.
func startDefaultNginx(t *testing.T, node, backup string) string {
	t.Helper()
	addr, err := testenv.FreeAddr()
	testenv.Require(t, err)
	dir := t.TempDir()
	config := fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off;
			client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
			upstream nodes { server %s; server %s backup; }
			server { listen %s; location / { proxy_http_version 1.0; proxy_pass http://nodes; } }
		}`, node, backup, addr)
	testenv.Require(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600))
	process, err := testenv.StartProcess(exec.Command(testenv.Program(t, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr"))
	testenv.Require(t, err)
	t.Cleanup(process.Kill)
	testenv.Require(t, process.Await(func() error {
		_, err := os.Stat(filepath.Join(dir, "nginx.pid"))
		return err
	}))
	return addr
}
