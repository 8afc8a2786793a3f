package main

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/server"
)

// printBanner says where to look and what to try. It shows a secret only on a terminal, and only
// one that the node generated: its own key, or a link that works once.
func (c *serveCommand) printBanner(out *os.File, node *server.Server) {
	base := c.baseURL(node.AdminAddr())
	console, key := base+"/", "$THUMP_API_KEY"
	if secrets, err := auth.ReadSecrets(c.DataDir); err == nil && len(c.APIKeys) == 0 {
		dir, _ := filepath.Abs(c.DataDir) // the line is for another shell, in any directory
		file := strings.ReplaceAll(filepath.Join(dir, auth.SecretsFile), "'", `'\''`)
		key = fmt.Sprintf(`$(awk -F'"' '/api_key/ {print $4}' '%s')`, file)
		if term.IsTerminal(int(out.Fd())) {
			key = secrets.APIKey
		}
	}
	if len(c.AMQPURLs) == 0 && term.IsTerminal(int(out.Fd())) {
		console += node.ConsoleLink()
	}
	fmt.Fprintf(out, `
  Console    %s
  WebSocket  ws%s/ws

  Open the console, and send it a push:

    curl %s/v1/pushes -H "Authorization: Bearer %s" -d '{"channel":"public:demo","data":"Hello"}'

`, console, strings.TrimPrefix(c.baseURL(node.Addr()), "http"), base, key)
	if c.Pusher && len(c.AMQPURLs) == 0 && c.PusherSecret == "" {
		c.printLaravel(out, node)
	}
}

// printLaravel shows the settings of an app that the node generated.
func (c *serveCommand) printLaravel(out *os.File, node *server.Server) {
	secrets, err := auth.ReadSecrets(c.DataDir)
	if err != nil || !term.IsTerminal(int(out.Fd())) {
		fmt.Fprintf(out, "  The Pusher app's id, key and secret are in %s.\n\n", filepath.Join(c.DataDir, auth.SecretsFile))
		return
	}
	backend, _ := url.Parse(c.baseURL(node.AdminAddr())) // made of an address that is listened on
	clients, _ := url.Parse(c.baseURL(node.Addr()))
	fmt.Fprintf(out, `  For Laravel's .env:

    BROADCAST_CONNECTION=pusher
    PUSHER_APP_ID=%s
    PUSHER_APP_KEY=%s
    PUSHER_APP_SECRET=%s
    PUSHER_APP_CLUSTER=mt1
    PUSHER_HOST=%s
    PUSHER_PORT=%s
    PUSHER_SCHEME=%s
    VITE_PUSHER_APP_KEY=%[2]s
    VITE_PUSHER_APP_CLUSTER=mt1
    VITE_PUSHER_HOST=%[7]s
    VITE_PUSHER_PORT=%[8]s
    VITE_PUSHER_SCHEME=%[6]s

`, cmp.Or(c.PusherAppID, secrets.App.ID), cmp.Or(c.PusherKey, secrets.App.Key), secrets.App.Secret,
		backend.Hostname(), backend.Port(), backend.Scheme, clients.Hostname(), clients.Port())
}

func (c *serveCommand) baseURL(addr net.Addr) string {
	host, scheme := addr.String(), "http://"
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		host = net.JoinHostPort("localhost", strconv.Itoa(tcp.Port))
	}
	if c.TLSCert != "" {
		scheme = "https://"
	}
	return scheme + host
}
