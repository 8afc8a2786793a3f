package server

import (
	"cmp"
	"fmt"

	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/mq"
)

// A backend is what a node stands on. It is the one place that knows how a cluster and a single node differ.
type backend struct {
	mode     string
	broker   *mq.Broker
	history  store.History
	records  store.Records
	presence store.Records
	// brokers says how each broker stands, by the name that /readyz gives it.
	brokers       map[string]func() error
	hasExchange   bool
	queueInMemory bool
	maxTasks      int
	closeStore    func()
}

func openBackend(c *Config, webhook *events.Webhook) (*backend, error) {
	retention := store.Retention{Size: c.HistorySize, Bytes: int64(c.HistoryBytes), TTL: c.HistoryTTL}
	if c.clustered() {
		return openCluster(c, retention)
	}
	file, err := store.OpenFile(c.DataDir, c.Logger)
	if err != nil {
		return nil, err
	}
	b := &backend{
		mode:          "single",
		broker:        mq.InProcess(),
		history:       store.NewMemoryHistory(retention, int64(c.HistoryTotalBytes)),
		records:       file,
		presence:      store.NewMemoryRecords(),
		queueInMemory: true,
		maxTasks:      cmp.Or(c.MaxTasks, 1_000_000),
		closeStore:    file.Close,
	}
	// Only a backend that was told of a user's coming needs that remembered through a crash.
	if webhook.Wants(events.UserOnline) || webhook.Wants(events.UserOffline) {
		b.presence = file
	}
	return b, nil
}

func openCluster(c *Config, retention store.Retention) (*backend, error) {
	redis, err := store.DialRedis(c.RedisURL, c.Namespace, c.Logger)
	if err != nil {
		return nil, fmt.Errorf("--redis-url: %w", err)
	}
	broker, err := mq.Dial(mq.Config{URLs: c.AMQPURLs, Namespace: c.Namespace, Logger: c.Logger})
	if err != nil {
		redis.Close()
		return nil, fmt.Errorf("--amqp-url: %w", err)
	}
	return &backend{
		mode:        "cluster",
		broker:      broker,
		history:     redis.History(retention),
		records:     redis,
		presence:    redis,
		brokers:     map[string]func() error{"rabbitmq": broker.Err, "redis": redis.Err},
		hasExchange: true,
		maxTasks:    cmp.Or(c.MaxTasks, 10_000_000),
		closeStore:  redis.Close,
	}, nil
}
