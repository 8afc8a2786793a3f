package redis

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func TestMain(m *testing.M) {
	// For up to a second after it is closed, go-redis waits to dial a server that was killed.
	testenv.Main(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

// open returns a store once it has been migrated and probed.
func open(t *testing.T, url, namespace string) *Store {
	r := storetest.Must(Dial(url, namespace, storetest.RaiseFormat, storetest.Quiet))
	t.Cleanup(r.Close)
	storetest.Eventually(t, "the first probe", func() bool { return r.Err() == nil })
	return r
}

func openRedis(t *testing.T, namespace string) *Store { return open(t, testenv.Redis(t), namespace) }
