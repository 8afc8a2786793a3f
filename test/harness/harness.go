//go:build unix

// Package harness runs real `thump serve` processes for whole-process tests,
// and talks to them as any backend or client would: over HTTP and WebSocket,
// with none of the server's code.
//
// A package that uses it needs testenv.Main as its TestMain. The helpers end
// the test when they fail, so call them from the test's own goroutine; Do and
// Connect return errors instead.
package harness

import (
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
)

// Every node has these secrets, unless its flags give others.
const (
	APIKey      = "harness-api-key-0123456789abcdef0123456789"
	TokenSecret = "harness-token-secret-0123456789abcdef012345"
)

// Patience bounds every wait. Only a failing test waits that long.
const Patience = time.Minute

// Eventually waits until done returns true, and fails the test with the words
// "timed out waiting for" and what.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Root returns the directory of the product's module.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	testenv.Require(t, err)
	return dir
}

var root = sync.OnceValues(func() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/thump/thump").Output()
	return strings.TrimSpace(string(dir)), err
})

// Binary returns the path of thump: the one that THUMP_TEST_BINARY names, or else one built for the
// package, with the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	testenv.Require(t, err)
	return path
}

// BinaryWithoutRace is for long tests that measure memory, which the race detector multiplies, and for
// those that need the cores for hundreds of megabytes or for clustered brokers.
func BinaryWithoutRace(t testing.TB) string {
	t.Helper()
	path, err := binaryWithoutRace()
	testenv.Require(t, err)
	return path
}

var (
	binary = sync.OnceValues(func() (string, error) {
		if path := os.Getenv("THUMP_TEST_BINARY"); path != "" {
			return path, nil
		}
		own, _ := debug.ReadBuildInfo()
		return Build(fmt.Sprint("-race=", hasRaceDetector(own)))
	})
	binaryWithoutRace = sync.OnceValues(func() (string, error) { return Build("-race=false") })
)

// RaceDetector reports whether Binary has the race detector.
func RaceDetector() bool {
	path, _ := binary() // the test fails when it starts a node
	info, _ := buildinfo.ReadFile(path)
	return hasRaceDetector(info)
}

func hasRaceDetector(info *debug.BuildInfo) bool {
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Build builds a thump with the given flags of `go build` and returns its path.
// It lasts until the package's tests end.
func Build(flags ...string) (string, error) {
	module, err := root()
	if err != nil {
		return "", err
	}
	if err := listSources(module); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "thump-binary-")
	if err != nil {
		return "", err
	}
	testenv.AtExit(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "thump")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{"./cmd/thump"})...)
	cmd.Dir = module
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build thump: %w\n%s", err, output)
	}
	return path, nil
}

// listSources keeps `go test` from reusing a result after the server changed.
// It sees no import of the server here, but it does watch the directories that
// a test lists.
func listSources(module string) error {
	return filepath.WalkDir(module, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != module && (entry.Name()[0] == '.' || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		return err
	})
}

// Command returns `thump args...`, to run in an empty directory and with none
// of the THUMP_ variables of whoever runs the tests.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Dir, cmd.Env = t.TempDir(), cleanEnv()
	return cmd
}

func cleanEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "THUMP_") })
	return append(env, "GORACE=atexit_sleep_ms=0")
}

// ConfigFlag writes a configuration file, and returns the flag that names it.
func ConfigFlag(t testing.TB, yaml string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "thump.yaml")
	testenv.Require(t, os.WriteFile(path, []byte(yaml), 0o600))
	return "--config=" + path
}
