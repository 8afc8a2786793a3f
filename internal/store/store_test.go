package store_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/thump/thump/internal/store/local"
	"github.com/thump/thump/internal/store/redis"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func TestMain(m *testing.M) {
	// For up to a second after it is closed, go-redis waits to dial a server that was killed.
	testenv.Main(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

func openRedis(t *testing.T) *redis.Store {
	r := storetest.Must(redis.Dial(testenv.Redis(t), testenv.Namespace(t), storetest.RaiseFormat, storetest.Quiet))
	t.Cleanup(r.Close)
	storetest.Eventually(t, "the first probe", func() bool { return r.Err() == nil })
	return r
}

func openFile(t *testing.T, dir string) *local.File {
	f := storetest.Must(local.OpenFile(dir, storetest.Quiet))
	t.Cleanup(f.Close)
	return f
}
