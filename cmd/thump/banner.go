package main

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/thump/thump/internal/auth"
	"github.com/thump/thump/server"
)

// printBanner says where to look and what to try. It shows a secret only on a terminal, and only
// one that the node generated.
func (c *serveCommand) printBanner(out *os.File, node *server.Server) {
	base := c.baseURL(node.AdminAddr())
	console, key := base+"/", "$THUMP_API_KEY"
	if secrets, err := auth.ReadSecrets(c.DataDir); err == nil && len(c.APIKeys) == 0 {
		dir, _ := filepath.Abs(c.DataDir) // the line is for another shell, in any directory
		file := strings.ReplaceAll(filepath.Join(dir, auth.SecretsFile), "'", `'\''`)
		key = fmt.Sprintf(`$(awk -F'"' '/api_key/ {print $4}' '%s')`, file)
		if term.IsTerminal(int(out.Fd())) {
			console, key = console+"#key="+url.QueryEscape(secrets.APIKey), secrets.APIKey
		}
	}
	fmt.Fprintf(out, `
  Console    %s
  WebSocket  ws%s/ws

  Open the console, and send it a push:

    curl %s/v1/pushes -H "Authorization: Bearer %s" -d '{"channel":"public:demo","data":"Hello"}'

`, console, strings.TrimPrefix(c.baseURL(node.Addr()), "http"), base, key)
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
