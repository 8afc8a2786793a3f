package server

import (
	"math"
	"time"

	"github.com/thump/thump/internal/cluster"
	"github.com/thump/thump/internal/run"
)

// reporter returns a function that describes the node, with its rates since the call before.
func (n *node) reporter() func() cluster.Node {
	startedAt := time.Now().UTC().Truncate(time.Millisecond)
	var pushes, deliveries, attempts meter
	return func() cluster.Node {
		stats := n.hub.Stats()
		return cluster.Node{
			ID: n.name, Version: run.Version(), StartedAt: startedAt, Draining: n.draining.Load(),
			Connections:         stats.Connections,
			Channels:            int(run.GaugeValue(n.metrics.Channels)),
			PushesPerSecond:     pushes.rate(run.CounterValue(n.metrics.Pushes)),
			DeliveriesPerSecond: deliveries.rate(float64(stats.Deliveries)),
			AttemptsPerSecond:   attempts.rate(run.CounterValue(n.metrics.Attempts)),
		}
	}
}

// A meter turns a counter into a rate.
type meter struct {
	count float64
	at    time.Time
}

func (m *meter) rate(count float64) float64 {
	perSecond := (count - m.count) / max(time.Since(m.at), time.Millisecond).Seconds()
	m.count, m.at = count, time.Now()
	return math.Round(perSecond*10) / 10
}
