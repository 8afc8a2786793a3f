package pusher

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/thump/thump/hub"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/transport/httpapi"
)

// Config is what the server works with.
type Config struct {
	*httpapi.API
	Apps    *Apps
	Node    string
	Hub     *hub.Hub
	Metrics *run.Metrics
	Monitor *run.Monitor
	Log     *slog.Logger
}

// A Server serves the clients and the backends of all apps.
type Server struct {
	Config
	counter   *counter
	originLog rate.Sometimes
}

// Open returns a server. Close it after its connections have ended, and before the services.
func Open(config Config) *Server {
	s := &Server{Config: config, originLog: rate.Sometimes{First: 10, Interval: 10 * time.Second}}
	s.counter = startCounter(s)
	return s
}

// Close stops counting subscriptions.
func (s *Server) Close() { s.counter.background.Stop() }
