//go:build linux && long

package faults

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestSingleNodeOnAFullDisk(t *testing.T) {
	t.Parallel()
	fault{inject: fillDisk, downs: "the data directory"}.alone(t, setup{single: true})
}

// fillDisk keeps the data file from growing, by a limit that needs no mount. As
// on a full disk, a write that fits in the file's free pages still succeeds.
func fillDisk(r *rig, n *node) func() {
	info, err := os.Stat(dataFile(n.Node))
	testenv.Require(r.t, err)
	var limit unix.Rlimit
	testenv.Require(r.t, unix.Prlimit(n.Process().PID(), unix.RLIMIT_FSIZE, nil, &limit))
	testenv.Require(r.t, unix.Prlimit(n.Process().PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(info.Size()), Max: limit.Max}, nil))

	large := func(i int) harness.Response {
		return n.Post("/v1/tasks", harness.Object{"id": fmt.Sprint("large", i), "user": "absent", "delay": "1h", "data": strings.Repeat("x", 200<<10)})
	}
	accepted := 0
	for large(accepted).Status == http.StatusAccepted {
		if accepted++; accepted > 200 {
			r.t.Fatal("the disk never filled")
		}
	}
	for range 10 {
		r.run(200 * time.Millisecond)
		if body := large(accepted).Want(http.StatusServiceUnavailable).Body; !bytes.Contains(body, []byte("data directory")) {
			r.t.Errorf("the refusal does not name the data directory: %s", body)
		}
	}
	r.awaitPush(r.load.Publish(n.gateway, quiet, 1, 0), n.watcher)

	return func() {
		testenv.Require(r.t, unix.Prlimit(n.Process().PID(), unix.RLIMIT_FSIZE, &limit, nil))
		large(accepted).Want(http.StatusAccepted)
		for i := range accepted + 1 {
			n.Delete(fmt.Sprint("/v1/tasks/large", i)).Want(http.StatusOK)
		}
		harness.Eventually(r.t, "a write to be logged as the disk's return", func() bool {
			n.Put("/v1/core-users/ann").Want(http.StatusNoContent)
			n.Delete("/v1/core-users/ann").Want(http.StatusNoContent)
			return strings.Contains(n.Log(), "the data directory is back")
		})
		if strings.Contains(n.Log(), "background work is failing") {
			r.t.Error("the full disk was logged again by the work that it held up")
		}
	}
}
