//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thump/thump/internal/cli/bench"
	"github.com/thump/thump/internal/testenv"
)

// A server is a contestant.
type server struct {
	name    string
	dialect bench.Dialect
	// command returns the program and the arguments of a node that listens on addr.
	command func(d *deployment, addr string) ([]string, error)
}

var centrifugeDialect = bench.Dialect{Hello: `{"id":1,"connect":{}}`, Subscribed: `"connect"`}

var (
	thump           = server{name: "Thump", command: thumpCommand}
	released        = server{name: "released", command: releasedCommand}
	nchan           = server{"Nchan", bench.Dialect{Bare: true}, nchanCommand}
	centrifuge      = server{"centrifuge", centrifugeDialect, centrifugeCommand()}
	centrifugeTuned = server{"centrifuge-tuned", centrifugeDialect, centrifugeCommand("-tuned")}
	floor           = server{"floor", bench.Dialect{NoUsers: true}, floorCommand()}
	gatheringFloor  = server{name: "floor", command: floorCommand("-gather", "5ms")}
)

func thumpCommand(d *deployment, addr string) ([]string, error) {
	return serveCommand(d, d.program("thump"), addr), nil
}

func releasedCommand(d *deployment, addr string) ([]string, error) {
	return serveCommand(d, d.released, addr), nil
}

func serveCommand(d *deployment, binary, addr string) []string {
	args := []string{binary, "serve", "--listen", addr, "--data-dir", d.dir, "--api-key", d.APIKey, "--token-secret", d.APIKey + d.APIKey}
	if d.cluster {
		args = append(args, "--amqp-url", d.rabbit.URL, "--redis-url", d.redis.URL, "--namespace", filepath.Base(d.dir))
	}
	if d.tls {
		args = append(args, "--tls-cert", d.certificateFile(), "--tls-key", d.certificateFile())
	}
	if d.pusher {
		args = append(args, "--pusher-app-id=1", "--pusher-key=key", "--pusher-secret", d.APIKey)
	}
	if d.compress {
		args = append(args, "--compress")
	}
	return args
}

const nchanModule = "/usr/lib/nginx/modules/ngx_nchan_module.so"

//go:embed nchan.conf
var nchanConf string

func nchanCommand(d *deployment, addr string) ([]string, error) {
	nginx, err := testenv.FindProgram("nginx")
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(nchanModule); err != nil {
		return nil, fmt.Errorf("the Nchan module is %w", testenv.ErrNotInstalled)
	}
	text := strings.NewReplacer("MODULE", nchanModule, "ADDRESS", addr).Replace(nchanConf)
	conf := filepath.Join(d.dir, "nginx.conf")
	return []string{nginx, "-e", "stderr", "-p", d.dir, "-c", conf}, os.WriteFile(conf, []byte(text), 0o600)
}

func centrifugeCommand(flags ...string) func(*deployment, string) ([]string, error) {
	return func(d *deployment, addr string) ([]string, error) {
		args := append([]string{d.program("centrifuge"), "-listen", addr}, flags...)
		if d.cluster {
			args = append(args, "-redis", d.redis.Addr)
		}
		return args, nil
	}
}

func floorCommand(flags ...string) func(*deployment, string) ([]string, error) {
	return func(d *deployment, addr string) ([]string, error) {
		return append([]string{d.program("floor"), "-listen", addr}, flags...), nil
	}
}
