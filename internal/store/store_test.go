package store

import (
	"log/slog"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openRedis(t *testing.T, namespace string) *Redis {
	r := must(DialRedis(testenv.Redis(t), namespace, quiet))
	t.Cleanup(r.Close)
	return r
}

func openFile(t *testing.T, dir string) *File {
	f := must(OpenFile(dir, quiet))
	t.Cleanup(f.Close)
	return f
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}
