//go:build linux

package faults

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

var redisFaults = []fault{
	{name: "Redis restarted", harms: redisServer, inject: timersAtRisk(stopRedis), lasts: 4 * time.Second, downs: "redis"},
	{name: "Redis flushed", harms: redisServer, inject: flushRedis, loses: true},
	{name: "Redis rolled back", harms: redisServer, inject: rollBackRedis, loses: true},
	{name: "Redis out of memory", harms: redisServer, inject: losing(record.FinishedTasks, fillRedis), lasts: 4 * time.Second, downs: "redis"},
	{name: "an unreadable task first in the due index", harms: redisServer, inject: damageTask},
	{name: "Redis forbids a command", harms: redisServer, inject: timersAtRisk(forbidXRead), lasts: 4 * time.Second, downs: "redis"},
}

const allOfRedis = record.History | record.TaskRecords

// command runs one command, on a connection of its own.
func command(t *testing.T, server *testenv.RedisServer, args ...any) any {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: harness.Patience})
	defer client.Close()
	answer, err := client.Do(t.Context(), args...).Result()
	testenv.Require(t, err)
	return answer
}

func stopRedis(r *rig, _ *node) func() {
	begin := r.rec.Now()
	testenv.Require(r.t, r.redis.Stop())
	return func() {
		testenv.Require(r.t, r.redis.Start())
		r.lost(record.Loss{Of: record.RedisProcess, Begin: begin})
	}
}

func flushRedis(r *rig, _ *node) func() {
	begin := r.rec.Now()
	command(r.t, r.redis, "FLUSHALL")
	r.lost(record.Loss{Of: allOfRedis, Begin: begin})
	return nil
}

// rollBackRedis takes a snapshot, and ends by going back to it.
func rollBackRedis(r *rig, _ *node) func() {
	snapshot := r.rec.Now()
	command(r.t, r.redis, "SAVE")
	return func() {
		begin := r.rec.Now()
		r.redis.Kill()
		r.lost(record.Loss{Of: allOfRedis, Begin: begin, Snapshot: snapshot})
		testenv.Require(r.t, r.redis.Start())
	}
}

func fillRedis(r *rig, _ *node) func() {
	command(r.t, r.redis, "CONFIG", "SET", "maxmemory", "1")
	return func() { command(r.t, r.redis, "CONFIG", "SET", "maxmemory", "0") }
}

func damageTask(r *rig, _ *node) func() {
	command(r.t, r.redis, "SET", r.namespace+":record:task:damaged", "garbage")
	command(r.t, r.redis, "ZADD", r.namespace+":index:tasks-due", 0, "0000000000000001 damaged")
	return nil
}

func forbidXRead(r *rig, _ *node) func() {
	command(r.t, r.redis, "ACL", "SETUSER", "default", "-xread")
	return func() { command(r.t, r.redis, "ACL", "SETUSER", "default", "+xread") }
}
