//go:build linux && long

package faults

import (
	"net/http"
	"strings"
	"testing"

	"github.com/thump/thump/test/harness"
)

func TestUpgradeOfEveryNodeComesBeforeCountsAndTimelines(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, setup{})
	upgraded, released := u.nodes[0], u.nodes[1]
	u.replace(upgraded)
	awaitNodeFormats(t, upgraded, todaysFormat, releasedFormat)
	upgraded.Dial("token=" + upgraded.Token("early")).Sync()
	paths := []string{"/v1/channels", "/v1/channels/a", "/v1/users/early/timeline"}
	for _, path := range paths {
		if answer := upgraded.Get(path).Want(http.StatusServiceUnavailable).Body; !strings.Contains(string(answer), released.door.Name) {
			t.Errorf("the answer to %s does not name the node to upgrade: %s", path, answer)
		}
	}

	u.replace(released)
	for _, path := range paths {
		harness.Eventually(t, path+" to be answered", func() bool { return upgraded.Get(path).Status == http.StatusOK })
	}
	u.finish(upgraded)
}
