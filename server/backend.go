package server

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/mq"
)

// A backend is what a node stands on. It is the one place that knows how a cluster and a single node differ.
type backend struct {
	services.Backend
	mode string
	// brokers says how each broker stands, by the name that /readyz gives it.
	brokers map[string]func() error
	// down reports an outage of a broker or of the data directory.
	down       func() bool
	maxTasks   int
	closeStore func()
}

func openBackend(c *Config, p parsed) (*backend, error) {
	retention := func(target model.Target) store.Retention {
		rule := p.rules.For(target)
		return store.Retention{Size: rule.HistorySize, Bytes: rule.HistoryBytes, TTL: rule.HistoryTTL}
	}
	if c.clustered() {
		return openCluster(c, retention)
	}
	file, err := store.OpenFile(c.DataDir, c.Logger)
	if err != nil {
		return nil, err
	}
	b := &backend{
		Backend: services.Backend{
			Broker:    mq.InProcess(),
			Histories: store.Histories{store.NewMemoryHistory(retention, int64(c.HistoryTotalBytes))},
			Records:   file,
			Presence:  store.NewMemoryRecords(),
			Timelines: store.NewMemoryTimelines(c.timelineLimits()),
			InProcess: true,
		},
		mode:       "single",
		down:       file.Down,
		maxTasks:   cmp.Or(c.MaxTasks, 1_000_000),
		closeStore: file.Close,
	}
	// Only a backend that was told of someone's coming needs that remembered through a crash.
	if p.webhooks.Want(events.OfUsers...) || p.webhooks.Want(events.OfOccupancy...) {
		b.Presence = file
	}
	return b, nil
}

func openCluster(c *Config, retention store.Retainer) (*backend, error) {
	redis, err := store.DialRedis(c.RedisURL, c.Namespace, c.Logger)
	if err != nil {
		return nil, fmt.Errorf("--redis-url: %w", err)
	}
	broker, err := mq.Dial(mq.Config{URLs: c.AMQPURLs, Namespace: c.Namespace, Replicate: c.Replicate, Logger: c.Logger})
	if err != nil {
		redis.Close()
		return nil, fmt.Errorf("--amqp-url: %w", err)
	}
	return &backend{
		Backend:    services.Backend{Broker: broker, Histories: redis.Histories(retention), Records: redis, Presence: redis, Timelines: redis.Timelines(c.timelineLimits())},
		mode:       "cluster",
		brokers:    map[string]func() error{"rabbitmq": broker.Ready, "redis": redis.Err},
		down:       func() bool { return broker.Ready() != nil || redis.Err() != nil },
		maxTasks:   cmp.Or(c.MaxTasks, 10_000_000),
		closeStore: redis.Close,
	}, nil
}

func (c *Config) timelineLimits() store.TimelineLimits {
	return store.TimelineLimits{TTL: c.TimelineTTL, Bytes: int64(c.TimelineBytes)}
}

func (c *Config) checkBackend() error {
	if !c.clustered() {
		if c.Replicate {
			return errors.New("--replicate is for a cluster of RabbitMQ; give --amqp-url too")
		}
		if info, err := os.Stat(c.DataDir); err == nil && !info.IsDir() {
			return fmt.Errorf("--data-dir: %s is not a directory", c.DataDir)
		}
		return nil
	}
	if err := store.CheckRedisURL(c.RedisURL); err != nil {
		return fmt.Errorf("--redis-url: %w", err)
	}
	if err := mq.CheckURLs(c.AMQPURLs); err != nil {
		return fmt.Errorf("--amqp-url: %w", err)
	}
	return nil
}
