// Package testenv runs the real programs that tests need: RabbitMQ and Redis
// on free loopback ports, and any child that must not outlive its parent. It
// knows nothing of Thump itself.
//
// These environment variables steer it:
//
//	THUMP_TEST_AMQP_URL         a RabbitMQ to share, instead of one for each package
//	THUMP_TEST_REDIS_URL        likewise, a Redis
//	THUMP_TEST_RABBITMQ_SERVER  the rabbitmq-server script that private brokers run
//	THUMP_TEST_REQUIRE=1        a missing program fails a test instead of skipping it
package testenv

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

// ErrNotInstalled is wrapped by the error for a program that cannot be found.
var ErrNotInstalled = errors.New("not installed")

var atExit struct {
	sync.Mutex
	funcs []func()
}

// Main is the body of a TestMain. It runs the tests, stops what they shared,
// and fails the package if a goroutine is left.
func Main(m *testing.M, options ...goleak.Option) {
	code := m.Run()
	reportSkips()
	for _, f := range slices.Backward(atExit.funcs) {
		f()
	}
	if code == 0 {
		if err := goleak.Find(options...); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// AtExit has Main call f after the package's last test, last registered first.
func AtExit(f func()) {
	atExit.Lock()
	defer atExit.Unlock()
	atExit.funcs = append(atExit.funcs, f)
}

var sharedRabbit = sync.OnceValues(func() (string, error) {
	r, err := StartRabbit()
	if err != nil {
		return "", err
	}
	AtExit(r.Close)
	return r.URL, nil
})

var sharedRedis = sync.OnceValues(func() (string, error) {
	r, err := StartRedis()
	if err != nil {
		return "", err
	}
	AtExit(r.Close)
	return r.URL, nil
})

// AMQP returns the URL of a RabbitMQ that other tests use too. A test that
// harms its broker takes a PrivateRabbit instead.
func AMQP(t testing.TB) string {
	t.Helper()
	return shared(t, "THUMP_TEST_AMQP_URL", sharedRabbit)
}

// Redis returns the URL of a Redis that other tests use too. A test that harms
// its server takes a PrivateRedis instead.
func Redis(t testing.TB) string {
	t.Helper()
	return shared(t, "THUMP_TEST_REDIS_URL", sharedRedis)
}

func shared(t testing.TB, variable string, start func() (string, error)) string {
	t.Helper()
	if url := os.Getenv(variable); url != "" {
		return url
	}
	url, err := start()
	Require(t, err)
	return url
}

// PrivateRabbit is StartRabbit for the length of one test.
func PrivateRabbit(t testing.TB, conf ...string) *Rabbit {
	t.Helper()
	r, err := StartRabbit(conf...)
	Require(t, err)
	t.Cleanup(r.Close)
	return r
}

// PrivateRedis is StartRedis for the length of one test.
func PrivateRedis(t testing.TB, conf ...string) *RedisServer {
	t.Helper()
	r, err := StartRedis(conf...)
	Require(t, err)
	t.Cleanup(r.Close)
	return r
}

// Namespace returns a prefix for queues and keys that no other test has.
func Namespace(testing.TB) string {
	return "test" + strings.ToLower(rand.Text()[:12])
}

// Program returns the path of an installed program, as Require has it.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := FindProgram(name)
	Require(t, err)
	return path
}

// FindProgram looks on PATH and then in /usr/sbin, where Debian keeps servers
// out of an ordinary user's PATH.
func FindProgram(name string) (string, error) {
	return firstProgram(name, filepath.Join("/usr/sbin", name))
}

func firstProgram(candidates ...string) (string, error) {
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is %w", filepath.Base(candidates[0]), ErrNotInstalled)
}

// Require ends the test unless err is nil. ErrNotInstalled only skips it,
// unless THUMP_TEST_REQUIRE is 1.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("THUMP_TEST_REQUIRE") != "1" {
		noteSkip(err)
		t.Skipf("%v; make test installs it", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
