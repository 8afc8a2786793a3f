package server

import (
	"cmp"
	"os"
	"strings"
	"sync/atomic"

	"github.com/thump/thump/hub"
	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/internal/task"
	"github.com/thump/thump/internal/transport/amqp"
	"github.com/thump/thump/internal/transport/httpapi"
	"github.com/thump/thump/internal/transport/native"
	"github.com/thump/thump/internal/transport/pusher"
)

// A node is the services and the protocols that reach them, wired together.
type node struct {
	httpapi.API
	config  *Config
	name    string
	backend *backend
	metrics *run.Metrics
	hub     *hub.Hub
	native  *native.Handler
	pusher  *pusher.Server
	links   auth.Links

	started  atomic.Bool // the brokers have been up together
	draining atomic.Bool
}

// newNode opens all that can fail, and then starts the parts.
func newNode(c *Config, p parsed) (n *node, err error) {
	if err := c.fillSecrets(); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	n = &node{config: c, name: cmp.Or(c.NodeName, host+"-"+strings.ToLower(model.NewID()[:4])), metrics: run.NewMetrics()}
	if n.Keys, err = c.keys(); err != nil {
		return nil, err
	}
	if n.Tokens, err = auth.NewTokens(c.tokenConfig()); err != nil {
		return nil, err
	}
	if n.backend, err = openBackend(c, p); err != nil {
		n.Tokens.Close()
		return nil, err
	}
	n.start(p)
	n.addMetrics()
	return n, nil
}

func (n *node) start(p parsed) {
	c := n.config
	monitor := &run.Monitor{Log: c.Logger, Failures: n.metrics.LoopFailures, DependencyDown: n.backend.down}
	n.hub = hub.New(hub.Config{
		PingInterval: c.PingInterval, Compress: c.Compress,
		MaxMessage: int64(c.MaxClientMessage), MaxUnsent: int64(c.MaxUnsent), MaxUnsentTotal: int64(c.MaxNodeUnsent),
	})
	n.Services = services.Start(services.Config{
		Backend: n.backend.Backend, Hub: n.hub, Tokens: n.Tokens, Webhooks: p.webhooks, Policy: p.policy, Channels: p.rules,
		Rules:    task.Rules{RetryInterval: c.RetryInterval, MaxRetries: c.MaxRetries, Retention: c.TaskRetention},
		MaxTasks: n.backend.maxTasks, MaxBuffered: min(int64(c.MaxNodeUnsent)/4, 128<<20), MaxTokenTTL: c.MaxTokenTTL,
		TimelineTTL: c.TimelineTTL, Report: n.reporter(), Metrics: n.metrics, Monitor: monitor, Log: c.Logger,
	})

	n.Parser = codec.Parser{MaxData: int(c.MaxData), CheckEvent: p.apps.CheckEvent}
	n.Budget = httpapi.NewBudget(int(c.MaxInFlight))
	n.Answered = n.requestRecorder()
	n.pusher = pusher.Open(pusher.Config{API: &n.API, Apps: p.apps, Node: n.name, Hub: n.hub, Metrics: n.metrics, Monitor: monitor, Log: c.Logger})
	n.native = native.NewHandler(native.Config{
		Node: n.name, Origins: p.origins, Hub: n.hub, Sessions: n.Sessions, Metrics: n.metrics, Log: c.Logger,
		PingInterval: c.PingInterval, MaxMessage: int64(c.MaxClientMessage),
	})
	amqp := amqp.New(amqp.Config{
		Parser: n.Parser, Broker: n.backend.Broker, Streams: n.Streams, Tasks: n.Tasks, Metrics: n.metrics, Monitor: monitor, Log: c.Logger,
	})
	n.Listen(amqp.Broadcast, func(err error) { amqp.Refuse("broadcast", err) })
}

// close stops each part before those that it uses.
func (n *node) close() {
	n.hub.Close()
	n.pusher.Close()
	if err := n.Close(); err != nil {
		n.config.Logger.Warn("stopping the workers", "error", err)
	}
	n.Tokens.Close()
	n.backend.closeStore()
}
