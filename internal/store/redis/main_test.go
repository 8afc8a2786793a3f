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

func openRedis(t *testing.T, namespace string) *Store {
	r := storetest.Must(Dial(testenv.Redis(t), namespace, storetest.Quiet))
	t.Cleanup(r.Close)
	return r
}

func openCluster(t *testing.T) *Store {
	r := storetest.Must(Dial(testenv.SharedRedisCluster(t), testenv.Namespace(t), storetest.Quiet))
	t.Cleanup(r.Close)
	return r
}

// openReady opens the namespace "thump" of a private Redis, and waits for its first probe.
func openReady(t *testing.T, url string) *Store {
	r := storetest.Must(Dial(url, "thump", storetest.Quiet))
	t.Cleanup(r.Close)
	storetest.Eventually(t, "the first probe", func() bool { return r.Err() == nil })
	return r
}
