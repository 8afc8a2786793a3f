//go:build linux && long

package faults

import (
	"net/http"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestUpgradeOfEveryNodeComesBeforeInboxesAndGroups(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, setup{})
	upgraded, released := u.nodes[0], u.nodes[1]
	u.replace(upgraded)
	awaitNodeFormats(t, upgraded, todaysFormat, releasedFormat)
	requests := []struct{ method, path, body string }{
		{http.MethodPost, "/v1/tasks", `{"user":1,"data":0,"delay":"1h","group":"g"}`},
		{http.MethodPost, "/v1/tasks", `{"user":1,"data":0,"delay":"1h","group":"g","inbox":true}`},
		{http.MethodPost, "/v1/tasks", `{"users":[1],"data":0,"delay":"1h","id":"g"}`},
		{http.MethodPost, "/v1/tasks", `{"user":1,"data":0,"delay":"1h","id":"retry","retry":[1]}`},
		{http.MethodPost, "/v1/tasks", `{"user":1,"data":0,"delay":"1h","id":"expires","expires":1}`},
		{http.MethodPost, "/v1/retries", `{"group":"g"}`},
		{http.MethodDelete, "/v1/groups/g", ``},
	}
	for _, r := range requests {
		answer, err := upgraded.Do(t.Context(), r.method, r.path, r.body)
		testenv.Require(t, err)
		if body := string(answer.Want(http.StatusServiceUnavailable).Body); !strings.Contains(body, released.door.Name) {
			t.Errorf("the answer to %v does not name the node to upgrade: %s", r, body)
		}
	}

	u.replace(released)
	for _, r := range requests {
		harness.Eventually(t, r.path+" to take "+r.body, func() bool {
			answer, err := upgraded.Do(t.Context(), r.method, r.path, r.body)
			return err == nil && answer.Status < http.StatusMultipleChoices
		})
	}
	upgraded.Delete("/v1/tasks/retry").Want(http.StatusOK)
	upgraded.Delete("/v1/tasks/expires").Want(http.StatusOK)
	u.finish(upgraded)
}
