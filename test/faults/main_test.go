//go:build linux

package faults

import (
	"flag"
	"sync"
	"testing"

	"github.com/thump/thump/internal/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timeouts, so more of them than there are cores
	// can run at once. The command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// sharedRabbit returns a RabbitMQ that tests may use rabbitmqctl on, for their own namespace.
func sharedRabbit(t *testing.T) *testenv.Rabbit {
	t.Helper()
	rabbit, err := startSharedRabbit()
	testenv.Require(t, err)
	return rabbit
}

var startSharedRabbit = sync.OnceValues(func() (*testenv.Rabbit, error) {
	rabbit, err := testenv.StartRabbit()
	if err == nil {
		testenv.AtExit(rabbit.Close)
	}
	return rabbit, err
})
