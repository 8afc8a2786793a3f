//go:build linux

package faults

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func dataFile(n *harness.Node) string { return filepath.Join(n.DataDir, "thump.db") }

// wantRefusal starts a node's binary on its data directory, and wants it to end with the given words and the file untouched.
func wantRefusal(t *testing.T, on *harness.Node, words string) {
	t.Helper()
	before, err := os.ReadFile(dataFile(on))
	testenv.Require(t, err)
	cmd := harness.Command(t, "serve", "--listen=127.0.0.1:0", "--data-dir="+on.DataDir)
	var output bytes.Buffer
	cmd.Path, cmd.Stdout, cmd.Stderr = on.Binary, &output, &output
	process, err := testenv.StartProcess(cmd)
	testenv.Require(t, err)
	select {
	case <-process.Done():
	case <-time.After(harness.Patience):
		process.Kill()
	}
	if process.Wait() == nil || !strings.Contains(output.String(), words) {
		t.Errorf("the node ended with %v and said %q, want a failure and %q", process.Wait(), &output, words)
	}
	if after, err := os.ReadFile(dataFile(on)); err != nil || !bytes.Equal(before, after) {
		t.Errorf("the data file was changed (%v)", err)
	}
}

const keptTask = `{"id":"kept","user":"ann","delay":"1h","data":0}`

func TestSecondProcessOnADataDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	first := harness.Single(t)
	first.Post("/v1/tasks", keptTask).Want(http.StatusAccepted)
	wantRefusal(t, first, "in use by another process")
	first.Delete("/v1/tasks/kept").Want(http.StatusOK)
}

func TestDataFileOfANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	n := harness.Single(t)
	n.Post("/v1/tasks", keptTask).Want(http.StatusAccepted)
	n.Stop()
	db, err := bbolt.Open(dataFile(n), 0o600, nil)
	testenv.Require(t, err)
	testenv.Require(t, db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) }))
	testenv.Require(t, db.Close())
	wantRefusal(t, n, "has format 99")
}
