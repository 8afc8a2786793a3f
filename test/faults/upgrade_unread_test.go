//go:build linux && long

package faults

import (
	"encoding/json"
	"fmt"
	"net/http"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/test/harness"
)

// unreadCases are what backends publish to the release's queues while no node reads them.
// Their first halves have no node to call.
var unreadCases = []upgradeCase{
	{name: "unread pushes", prepare: unreadPushes},
	{name: "unread tasks", prepare: unreadTasks},
}

func message(body object) amqp.Publishing {
	text, _ := json.Marshal(body)
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: text}
}

func unreadPushes(before caseEnv) check {
	type push struct{ Data int }
	var sent []push
	var messages []amqp.Publishing
	for i := range 500 {
		sent = append(sent, push{i})
		messages = append(messages, message(object{"channel": before.channel(), "id": fmt.Sprint(i), "data": i}))
	}
	before.upgrade.enqueue("push", messages...)

	return func(after caseEnv) {
		var history struct{ Pushes []push }
		harness.Eventually(after.t, "the pushes to be in history", func() bool {
			after.node.Get("/v1/channels/" + after.channel() + "/history?limit=1000").Want(http.StatusOK).Decode(&history)
			return len(history.Pushes) >= len(sent)
		})
		after.equal("history", history.Pushes, sent)
	}
}

func unreadTasks(before caseEnv) check {
	expiring, cancelled := before.id("expiring"), before.id("cancelled")
	withProperties := message(object{"user": before.user(), "data": expiring, "hold": "1h"})
	withProperties.MessageId, withProperties.Expiration, withProperties.Priority = expiring, "1", 8
	before.upgrade.enqueue("task", withProperties, message(object{"id": cancelled, "user": before.user(), "data": 0, "delay": "1h"}))
	before.upgrade.enqueue("cancel", message(object{"id": cancelled}))

	return func(after caseEnv) {
		after.awaitState(cancelled, "cancelled")
		after.acknowledge(after.signIn(), expiring)
		after.equal("its priority", after.task(expiring)["priority"], 8.0)
	}
}
