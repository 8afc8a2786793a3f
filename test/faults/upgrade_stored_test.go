//go:build linux && long

package faults

import (
	"net/http"
	"slices"
	"time"

	"github.com/thump/thump/test/harness"
)

// storedCases are what a release keeps in its data directory, or in Redis and RabbitMQ.
// Every upgrade test runs them all.
var storedCases = []upgradeCase{
	{name: "finished tasks", prepare: finishedTasks},
	{name: "distant task", prepare: distantTask},
	{name: "held task", prepare: heldTask},
	{name: "core user", prepare: coreUser},
	{name: "revocation", prepare: revocation},
	{name: "removal from a channel", prepare: removalFromChannel},
	{name: "cursor", prepare: cursor},
	{name: "push id", prepare: pushID, clusterOnly: true},
	{name: "task between attempts", prepare: taskBetweenAttempts},
	{name: "unsent event", prepare: unsentEvent},
	{name: "delayed task", prepare: delayedTask},
}

func finishedTasks(before caseEnv) check {
	socket := before.signIn()
	before.acknowledge(socket, before.addTask("done", object{"max_retries": 100, "event": "reminder", "priority": 7}))
	socket.Close()
	before.awaitState(before.addTask("dead", object{"max_retries": 0}), "dead")
	before.node.Delete("/v1/tasks/" + before.addTask("cancelled", object{"delay": "1h"})).Want(http.StatusOK)
	tasks := map[string]object{}
	for _, state := range []string{"done", "dead", "cancelled"} {
		tasks[state] = before.task(before.id(state))
	}

	return func(after caseEnv) {
		for state, task := range tasks {
			after.wantTask(task)
			var list struct{ Tasks []struct{ ID string } }
			after.node.Get("/v1/tasks?state=" + state + "&user=" + after.user()).Want(http.StatusOK).Decode(&list)
			after.equal("the "+state+" tasks", list.Tasks, []struct{ ID string }{{after.id(state)}})
		}
		after.wantTask(object{"id": after.addTask("done", nil), "state": "done", "revision": 1.0}) // its id is still taken

		socket := after.connect(after.node.Token(after.user()))
		after.node.Post("/v1/tasks/"+after.id("dead")+"/retry", nil).Want(http.StatusOK)
		after.equal("the revision of the retry", socket.Until("task").Revision, 2)
	}
}

func distantTask(before caseEnv) check {
	id := before.addTask("task", object{"delay": "30d", "hold": "1d", "priority": 3, "max_retries": 9})
	task := before.task(id)
	return func(after caseEnv) {
		after.wantTask(task)
		after.addTask("task", object{"replace": true, "hold": "1h"})
		after.acknowledge(after.signIn(), id)
		after.equal("its revision", after.task(id)["revision"], 2.0)
	}
}

func heldTask(before caseEnv) check {
	id := before.addTask("task", object{"hold": "1h"})
	return func(after caseEnv) {
		after.wantTask(object{"id": id, "state": "pending", "attempts": 0.0, "hold": 3600.0})
		after.acknowledge(after.signIn(), id)
	}
}

// taskBetweenAttempts has its message in the requeue queue nearly all the time.
func taskBetweenAttempts(before caseEnv) check {
	id := before.addTask("task", object{"max_retries": 100})
	attempts := func(e caseEnv) float64 { return e.task(id)["attempts"].(float64) }
	harness.Eventually(before.t, "the first attempt", func() bool { return attempts(before) > 0 })
	return func(after caseEnv) {
		made := attempts(after)
		harness.Eventually(after.t, "another attempt", func() bool { return attempts(after) > made })
		after.acknowledge(after.signIn(), id)
	}
}

// delayedTask is meant to come due on today's nodes. Its hold covers a machine too slow for that.
func delayedTask(before caseEnv) check {
	const delay = 25 * time.Second
	due := time.Now().Add(delay)
	id := before.addTask("task", object{"delay": delay.String(), "hold": "1h"})
	return func(after caseEnv) {
		after.acknowledge(after.signIn(), id)
		if early := time.Until(due); early > 0 {
			after.t.Errorf("the task came %v early", early)
		}
	}
}

func unsentEvent(before caseEnv) check {
	events, event := before.upgrade.events, "task.dead "+before.addTask("task", object{"max_retries": 0})
	harness.Eventually(before.t, "the webhook to refuse "+event, func() bool {
		_, refused := events.refused.Load(event)
		return refused
	})
	return func(after caseEnv) {
		harness.Eventually(after.t, "the webhook to get "+event, func() bool {
			_, accepted := events.accepted.Load(event)
			return accepted
		})
	}
}

func coreUser(before caseEnv) check {
	before.node.Put("/v1/core-users/" + before.user()).Want(http.StatusNoContent)
	return func(after caseEnv) {
		var list struct{ Users []string }
		after.node.Get("/v1/core-users").Want(http.StatusOK).Decode(&list)
		after.equal("whether the user is listed", slices.Contains(list.Users, after.user()), true)
		id := after.addTask("task", object{"delay": "1h"})
		after.equal("the priority of a new task", after.task(id)["priority"], 5.0)
		after.node.Delete("/v1/tasks/" + id).Want(http.StatusOK)
	}
}

func revocation(before caseEnv) check {
	revoked := before.node.Token(before.user())
	before.node.Post("/v1/users/"+before.user()+"/disconnect", object{"revoke": true}).Want(http.StatusNoContent)
	fresh := before.node.Token(before.user())
	return func(after caseEnv) {
		after.equal("the close code for the revoked token", after.node.Dial("token="+revoked).Closed(), 4001)
		after.connect(fresh)
	}
}

func removalFromChannel(before caseEnv) check {
	token := before.node.Token(before.user(), "room:*")
	before.node.Post("/v1/users/"+before.user()+"/unsubscribe", object{"channel": "room:1"}).Want(http.StatusNoContent)
	return func(after caseEnv) {
		socket := after.connect(token)
		socket.Send(object{"type": "subscribe", "channel": "room:1"})
		after.equal("the answer for that channel", socket.Until("error").Code, "forbidden")
		socket.Send(object{"type": "subscribe", "channel": "room:2"})
		after.equal("the other channel", socket.Until("subscribed").Channel, "room:2")
	}
}

func cursor(before caseEnv) check {
	since := before.node.Publish(before.channel(), "seen")
	socket := before.node.Dial("channel=" + before.channel())
	socket.Until("subscribed")
	before.node.Post("/v1/pushes", `{"channel":"`+before.channel()+`","event":"é","data":{"n": 9007199254740993}}`).Want(http.StatusOK)
	missed := socket.Until("push")
	socket.Close()

	return func(after caseEnv) {
		socket := after.node.Dial("channel=" + after.channel() + "&since[" + after.channel() + "]=" + since)
		socket.Until("subscribed")
		if after.upgrade.single() {
			socket.Expect("reset") // its history was in memory
		} else {
			after.equal("the missed push", socket.Expect("push").Raw, missed.Raw)
		}
		next := after.node.Publish(after.channel(), "next")
		after.equal("the next cursor", socket.Expect("push").Cursor, next)
	}
}

func pushID(before caseEnv) check {
	push := object{"channel": before.channel(), "id": "once", "data": 1}
	first := before.node.Post("/v1/pushes", push).Want(http.StatusOK).Object()
	return func(after caseEnv) {
		again := after.node.Post("/v1/pushes", push).Want(http.StatusOK).Object()
		after.equal("the repeat", []any{again["duplicate"], again["cursor"]}, []any{true, first["cursor"]})
	}
}
