//go:build long

package hub_test

import (
	"testing"

	"github.com/thump/thump/hub"
)

func TestOnlyTheSilentAreClosedOnRealSockets(t *testing.T) {
	onEveryPath(t, hub.Config{PingInterval: pingInterval}, onlyTheSilentAreClosed)
}
