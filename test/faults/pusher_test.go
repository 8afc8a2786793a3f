//go:build linux && long

package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/test/faults/load"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/nginx"
)

func TestPusherClientsWithTheAddOnLoseNothingWhenNodesDie(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{nodes: 3, flags: load.PusherFlags, load: load.Config{Channels: 2, Clients: 2, PushEvery: 20 * time.Millisecond, TaskEvery: time.Second}})
	r.load.JoinPusher(nginx.New(t, r.nodes[0].Addr, r.nodes[1].Addr, r.nodes[2].Addr).Addr, 6)
	r.load.Start()
	for _, victim := range r.nodes {
		r.run(2 * time.Second)
		kill(r, victim)()
		r.awaitService()
	}
	r.run(time.Second)
	r.verify()

	r.rec.With(func(rec *record.Record) {
		for _, stream := range rec.Streams {
			steps := map[string]int{}
			for _, step := range stream.Steps {
				steps[step.Type]++
			}
			if strings.HasPrefix(stream.Client, "pusher") && (steps["subscribed"] < 2 || steps["push"] == 0) {
				t.Errorf("%s never resumed %s, or got nothing: %v", stream.Client, stream.Channel, steps)
			}
		}
	})
}
