//go:build long

package store_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
)

// This runs the package's other tests again, with a Redis Cluster as their Redis.
func TestTheContractHoldsInARedisCluster(t *testing.T) {
	tests := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.skip="+t.Name())
	tests.Env = append(os.Environ(), "THUMP_TEST_REDIS_URL="+testenv.SharedRedisCluster(t))
	if output, err := tests.CombinedOutput(); err != nil || !strings.Contains(string(output), "/redis (") {
		t.Fatalf("%v:\n%s", err, output)
	}
}
