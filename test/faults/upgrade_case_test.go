//go:build linux && long

package faults

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/thump/thump/test/harness"
)

// An upgradeCase is one thing that must outlast an upgrade. prepare leaves it on a released node,
// and returns the check that runs on today's. The check must leave no task unfinished.
type upgradeCase struct {
	name        string
	prepare     func(before caseEnv) check
	clusterOnly bool
}

type check func(after caseEnv)

// A caseEnv is what one half of a case works with.
type caseEnv struct {
	t       *testing.T
	node    *harness.Node
	upgrade *upgrade
	name    string
}

type object = harness.Object

const casePrefix = "case-"

// id returns a name, for a task or a channel, that neither the load nor another case has.
func (e caseEnv) id(suffix string) string {
	return casePrefix + strings.ReplaceAll(e.name, " ", "-") + "-" + suffix
}

func (e caseEnv) user() string    { return e.id("user") }
func (e caseEnv) channel() string { return "public:" + e.id("channel") }

func (e caseEnv) equal(what string, got, want any) {
	e.t.Helper()
	if !reflect.DeepEqual(got, want) {
		e.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// connect connects with a token, and returns once @all and @me are subscribed.
func (e caseEnv) connect(token string) *harness.Socket {
	e.t.Helper()
	socket := e.node.Dial("token=" + token)
	socket.Until("subscribed")
	socket.Until("subscribed")
	return socket
}

// signIn connects as the case's user, and reads nothing.
func (e caseEnv) signIn() *harness.Socket {
	e.t.Helper()
	return e.node.Dial("token=" + e.node.Token(e.user()))
}

// addTask posts a task for the case's user, with its id as its data.
func (e caseEnv) addTask(suffix string, fields object) (id string) {
	e.t.Helper()
	id = e.id(suffix)
	task := object{"id": id, "user": e.user(), "data": id}
	maps.Copy(task, fields)
	e.node.Post("/v1/tasks", task).Want(http.StatusAccepted)
	return id
}

func (e caseEnv) task(id string) object {
	e.t.Helper()
	return e.node.Get("/v1/tasks/" + id).Want(http.StatusOK).Object()
}

func (e caseEnv) awaitState(id, state string) {
	e.t.Helper()
	harness.Eventually(e.t, id+" to be "+state, func() bool { return e.node.Get("/v1/tasks/" + id).Object()["state"] == state })
}

// wantTask checks that a task still has every field that it had. It may have gained some.
func (e caseEnv) wantTask(was object) {
	e.t.Helper()
	now := e.task(was["id"].(string))
	for field, value := range was {
		e.equal(fmt.Sprint(field, " of ", was["id"]), now[field], value)
	}
}

// acknowledge waits for a task from addTask on the socket, and sees it done.
func (e caseEnv) acknowledge(socket *harness.Socket, id string) {
	e.t.Helper()
	frame := socket.Until("task")
	e.equal("the task and its data", frame.ID+string(frame.Data), fmt.Sprintf("%s%[1]q", id))
	socket.Send(object{"type": "ack", "id": id})
	e.awaitState(id, "done")
}
