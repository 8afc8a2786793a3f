package server

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/thump/thump/hub"
	"github.com/thump/thump/internal/api"
	"github.com/thump/thump/internal/control"
	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/intake"
	"github.com/thump/thump/internal/metrics"
	"github.com/thump/thump/internal/presence"
	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/relay"
	"github.com/thump/thump/internal/session"
	"github.com/thump/thump/internal/stream"
	"github.com/thump/thump/internal/task"
)

// A node is all the parts, wired together.
type node struct {
	api.API
	config   *Config
	name     string
	backend  *backend
	metrics  *metrics.Metrics
	hub      *hub.Hub
	outbox   *events.Outbox
	sessions *session.Sessions

	started  atomic.Bool // the brokers have been up together
	draining atomic.Bool
}

// newNode opens all that can fail, and then starts the parts.
func newNode(c *Config) (*node, error) {
	policy, err := c.policy()
	if err != nil {
		return nil, err
	}
	var webhook *events.Webhook
	if c.WebhookURL != "" {
		if webhook, err = events.NewWebhook(c.WebhookURL, c.WebhookSecret, c.WebhookEvents); err != nil {
			return nil, err
		}
	}
	if err := c.fillSecrets(); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	n := &node{config: c, name: cmp.Or(c.NodeName, host+"-"+strings.ToLower(push.NewID()[:4])), metrics: metrics.New()}
	if n.Tokens, err = c.tokens(); err != nil {
		return nil, err
	}
	if n.backend, err = openBackend(c, webhook); err != nil {
		n.Tokens.Close()
		return nil, err
	}
	n.start(policy, webhook)
	n.addMetrics()
	return n, nil
}

func (n *node) start(policy session.Policy, webhook *events.Webhook) {
	c, b := n.config, n.backend
	bus := new(relay.Relay)
	n.Parser = push.Parser{MaxData: int(c.MaxData)}
	n.hub = hub.New(hub.Config{
		PingInterval: c.PingInterval, Compress: c.Compress, Subprotocols: []string{session.Subprotocol},
		MaxMessage: int64(c.MaxClientMessage), MaxUnsent: int64(c.MaxUnsent), MaxUnsentTotal: int64(c.MaxNodeUnsent),
	})
	n.Streams = stream.New(stream.Config{History: b.history, HistorySize: c.HistorySize, Bus: bus, Fanout: n.hub.Publish, Metrics: n.metrics})
	amqp := intake.New(intake.Config{MaxData: int(c.MaxData), Streams: n.Streams, Metrics: n.metrics, Log: c.Logger})

	// Tasks send on the bus and sessions need tasks, so the bus comes first, and sessions join it below.
	var sessions atomic.Pointer[session.Sessions]
	bus.Join(b.broker, relay.Receiver{
		Message: func(m relay.Message) {
			switch m.Kind {
			case relay.Push, relay.Head:
				n.Streams.Receive(m)
			case relay.Task, relay.Notice:
				if s := sessions.Load(); s != nil {
					s.Receive(m)
				}
			}
		},
		Foreign:    amqp.Broadcast,
		Unreadable: func(err error) { amqp.Refuse("broadcast", err) },
		Bound:      n.Streams.Rebound,
	})

	n.Marks = control.New(b.records, c.MaxTokenTTL)
	n.outbox = events.New(events.Config{Records: b.records, Broker: b.broker, Exchange: b.hasExchange, Webhook: webhook, Metrics: n.metrics, Log: c.Logger})
	n.Tracker = presence.New(presence.Config{Records: b.presence, Outbox: n.outbox, Fanout: n.hub.Publish, Report: n.reporter(), Log: c.Logger})
	n.Tasks = task.New(task.Config{
		Rules:    task.Rules{RetryInterval: c.RetryInterval, MaxRetries: c.MaxRetries, Retention: c.TaskRetention},
		MaxTasks: b.maxTasks, QueueInMemory: b.queueInMemory, Records: b.records, Broker: b.broker,
		Relay: bus, Streams: n.Streams, Presence: n.Tracker, Outbox: n.outbox, Metrics: n.metrics,
	})
	n.sessions = session.New(session.Config{
		Policy: policy, Node: n.name, Hub: n.hub, Tokens: n.Tokens,
		Marks: n.Marks, Streams: n.Streams, Tracker: n.Tracker, Tasks: n.Tasks, Metrics: n.metrics, Log: c.Logger,
	})
	sessions.Store(n.sessions)

	amqp.Open(b.broker, n.Tasks)
}

// close stops each part before those that it uses.
func (n *node) close() {
	n.hub.Close()
	n.sessions.Close()
	if err := n.backend.broker.Close(); err != nil {
		n.config.Logger.Warn("stopping the workers", "error", err)
	}
	n.Tasks.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	n.Tracker.Close(ctx)
	n.outbox.Close()
	n.Marks.Close()
	n.Streams.Close()
	n.Tokens.Close()
	n.backend.closeStore()
}
