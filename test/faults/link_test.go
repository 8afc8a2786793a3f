//go:build linux

package faults

import (
	"time"

	"github.com/thump/thump/test/faults/link"
	"github.com/thump/thump/test/faults/record"
)

// A black hole lasts until the node has noticed it.
var linkFaults = []fault{
	{name: "link to RabbitMQ cut", harms: rabbitLink, inject: cutFromRabbit, downs: "rabbitmq"},
	{name: "link to RabbitMQ black-holed", harms: rabbitLink, inject: timersAtRisk(onLinks(toRabbit, (*link.Link).BlackHole)), lasts: 11 * time.Second, downs: "rabbitmq"},
	{name: "link to RabbitMQ slow", harms: rabbitLink, inject: onLinks(toRabbit, slow), lasts: 4 * time.Second},
	{name: "first of two RabbitMQ URLs down", harms: rabbitLink, inject: timersAtRisk(loseFirstURL), leads: true},
	{name: "link to Redis cut", harms: redisLink, inject: timersAtRisk(onRedisLink((*link.Link).Cut)), lasts: 4 * time.Second, downs: "redis"},
	{name: "link to Redis black-holed", harms: redisLink, inject: timersAtRisk(onRedisLink((*link.Link).BlackHole)), lasts: 9 * time.Second, downs: "redis"},
	{name: "link to Redis slow", harms: redisLink, inject: onRedisLink(slow), lasts: 4 * time.Second},
}

var cutFromRabbit = timersAtRisk(onLinks(toRabbit, (*link.Link).Cut))

func toRabbit(n *node) []*link.Link { return n.toRabbit }
func toRedis(n *node) []*link.Link  { return n.toRedis }
func slow(l *link.Link)             { l.Slow(400 * time.Millisecond) }

func onLinks(links func(*node) []*link.Link, harm func(*link.Link)) func(*rig, *node) func() {
	return func(_ *rig, victim *node) func() {
		for _, l := range links(victim) {
			harm(l)
		}
		return func() {
			for _, l := range links(victim) {
				l.Mend()
			}
		}
	}
}

func onRedisLink(harm func(*link.Link)) func(*rig, *node) func() {
	return losing(record.RedisLink, onLinks(toRedis, harm))
}

// loseFirstURL wants service back while the first URL is still down.
func loseFirstURL(r *rig, victim *node) func() {
	victim.toRabbit[0].Cut()
	r.awaitService()
	return victim.toRabbit[0].Mend
}
