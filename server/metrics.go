package server

import (
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
)

type labels = map[string]string

// addMetrics exposes the figures that the parts keep for themselves.
func (n *node) addMetrics() {
	m := n.metrics
	m.Gauge("thump_build_info", "Always 1; the label has the version.", labels{"version": run.Version()}, func() float64 { return 1 })
	m.Gauge("thump_connections", "Open WebSocket connections.", nil, func() float64 { return float64(n.hub.Stats().Connections) })
	m.Gauge("thump_connections_max", "The most connections that this node takes.", nil, func() float64 { return float64(n.Sessions.MaxConnections) })
	m.Gauge("thump_unsent_bytes", "Bytes that wait for sockets.", nil, func() float64 { return float64(n.hub.Stats().Unsent) })
	m.Gauge("thump_http_in_flight_bytes", "Bytes of large API requests and answers that are held.", nil, func() float64 { return float64(n.Budget.Used()) })
	m.Counter("thump_http_overload_total", "API requests that got a 503 for lack of room.", nil, func() float64 { return float64(n.Budget.Refused()) })
	m.Counter("thump_deliveries_total", "Pushes, task attempts and channel events handed to a socket.", nil, func() float64 { return float64(n.hub.Stats().Deliveries) })
	m.Counter("thump_writes_total", "Writes to sockets.", nil, func() float64 { return float64(n.hub.Stats().Writes) })
	m.Counter("thump_unreadable_records_total", "Times that a record was damaged or of a newer version.", nil,
		func() float64 { return float64(n.backend.Records.Damage().Count()) })
	for reason, count := range map[string]func() uint64{
		"slow":   func() uint64 { return n.hub.Stats().ClosedSlow },
		"silent": func() uint64 { return n.hub.Stats().ClosedSilent },
		"rate":   n.Sessions.ClosedOverRate,
	} {
		m.Counter("thump_connections_dropped_total", "Connections that this node closed for their client's fault.", labels{"reason": reason},
			func() float64 { return float64(count()) })
	}
	for _, state := range model.States {
		m.Gauge("thump_tasks", "Tasks on record in the whole cluster.", labels{"state": string(state)},
			func() float64 { return float64(n.Tasks.Counted()[state]) })
	}
	if !n.backend.InProcess {
		m.Gauge("thump_queues_down", "Queues in RabbitMQ that this node cannot use.", nil,
			func() float64 { return float64(len(n.backend.Broker.QueuesDown())) })
	}
	for name, check := range n.backend.brokers {
		m.Gauge("thump_broker_up", "1 while this node can use the broker.", labels{"broker": name}, func() float64 {
			if check() != nil {
				return 0
			}
			return 1
		})
	}
}
