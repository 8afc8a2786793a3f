// Package nginx runs deploy/nginx.conf on loopback, in front of given nodes.
// Only addresses and file locations differ from what is deployed.
package nginx

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
)

// A Proxy is a running nginx.
type Proxy struct {
	Addr string // 127.0.0.1:port
	URL  string // http://127.0.0.1:port
	WS   string // ws://127.0.0.1:port/ws

	dir     string
	process *testenv.Process
}

// New is Start for the length of one test.
func New(t testing.TB, nodes ...string) *Proxy {
	t.Helper()
	addr, err := testenv.FreeAddr()
	testenv.Require(t, err)
	p, err := Start(addr, nodes...)
	testenv.Require(t, err)
	t.Cleanup(p.Close)
	return p
}

// Start has nginx listen on addr, and waits until it does. Each node is
// "host:port" or "http://host:port". The caller must Close it.
func Start(addr string, nodes ...string) (*Proxy, error) {
	program, err := testenv.FindProgram("nginx")
	if err != nil {
		return nil, err
	}
	conf, err := config(addr, nodes)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "thump-nginx-")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Addr: addr, URL: "http://" + addr, WS: "ws://" + addr + "/ws", dir: dir}
	if err := p.start(program, conf); err != nil {
		defer p.Close()
		return nil, fmt.Errorf("start nginx: %w\n%s", err, p.Log())
	}
	return p, nil
}

func (p *Proxy) start(program, conf string) error {
	if err := os.WriteFile(p.path("nginx.conf"), []byte(conf), 0o600); err != nil {
		return err
	}
	log, err := os.OpenFile(p.path("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	// With no master process there is no worker to be left behind.
	cmd := exec.Command(program, "-p", p.dir, "-c", "nginx.conf", "-e", "stderr",
		"-g", "daemon off; master_process off; pid nginx.pid;")
	cmd.Stdout, cmd.Stderr = log, log
	if p.process, err = testenv.StartProcess(cmd); err != nil {
		return err
	}
	// nginx writes the file once it listens. A dial might reach a stranger.
	return p.process.Await(func() error {
		_, err := os.Stat(p.path("nginx.pid"))
		return err
	})
}

// Log returns the access log and the error log so far.
func (p *Proxy) Log() string {
	text, _ := os.ReadFile(p.path("log"))
	return string(text)
}

// Close ends nginx, with every connection through it, and deletes its files.
func (p *Proxy) Close() {
	if p.process != nil {
		p.process.Kill()
	}
	_ = os.RemoveAll(p.dir)
}

func (p *Proxy) path(name string) string { return filepath.Join(p.dir, name) }

// servers matches an upstream's list of nodes, and captures their options.
var servers = regexp.MustCompile(`(?:\s*server thump\d:8080([^;]*);)+`)

// localPaths replace the built-in ones, which only root may write to.
const localPaths = `client_body_temp_path body; proxy_temp_path proxy;
	fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;`

func config(addr string, nodes []string) (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/thump/thump").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	deployed, err := os.ReadFile(filepath.Join(string(bytes.TrimSpace(root)), "deploy", "nginx.conf"))
	if err != nil {
		return "", err
	}
	var list strings.Builder
	for _, node := range nodes {
		list.WriteString("\nserver " + strings.TrimPrefix(node, "http://") + "$1;")
	}
	return strings.NewReplacer(
		"listen 8080;", "listen "+addr+";",
		"\nhttp {", "\nhttp {"+localPaths,
	).Replace(servers.ReplaceAllString(string(deployed), list.String())), nil
}
