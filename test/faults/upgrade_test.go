//go:build linux && long

package faults

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

func TestUpgradeOfADataDirectory(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, setup{single: true})
	n := u.nodes[0]
	u.prepare(n, storedCases)
	u.replace(n)
	u.finish(n)
}

func TestUpgradeKeepsGeneratedSecrets(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	// The harness's nodes are given their secrets, so these are started here.
	serve := func(binary string) (*testenv.Process, harness.Endpoint) {
		addr, err := testenv.FreeAddr()
		testenv.Require(t, err)
		cmd := harness.Command(t, "serve", "--listen", addr, "--data-dir", dataDir, "--drain-delay=0s")
		cmd.Path, cmd.Stderr = binary, t.Output()
		process, err := testenv.StartProcess(cmd)
		testenv.Require(t, err)
		t.Cleanup(process.Kill)
		node := harness.At(t, "http://"+addr)
		testenv.Require(t, process.Await(func() error {
			_, err := node.Do(t.Context(), http.MethodGet, "/healthz", nil)
			return err
		}))
		return process, node
	}

	process, released := serve(releasedBinary(t))
	var secrets struct {
		APIKey string `json:"api_key"`
	}
	file, err := os.ReadFile(filepath.Join(dataDir, "secrets.json"))
	testenv.Require(t, err)
	testenv.Require(t, json.Unmarshal(file, &secrets))
	released.APIKey = secrets.APIKey
	token := released.Post("/v1/tokens", object{"user": "ann"}).Want(http.StatusOK).Object()["token"].(string)
	testenv.Require(t, process.Stop())

	_, today := serve(harness.Binary(t))
	today.APIKey = secrets.APIKey
	today.Get("/v1/status").Want(http.StatusOK)
	if hello := today.Dial("token=" + token).Expect("hello"); hello.User != "ann" {
		t.Errorf("the release's token got %s", hello.Raw)
	}
}

func TestUpgradeNodeByNode(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, setup{nodes: 3})
	u.prepare(u.nodes[0], storedCases)
	for _, n := range u.nodes[:2] {
		u.replace(n)
		u.runInReleasedFormat(4 * time.Second) // each release runs tasks that the other wrote
	}
	awaitNodeFormats(t, u.nodes[0], todaysFormat, todaysFormat, releasedFormat)

	// The node that has run longest reads what backends publish. This one dies with messages unacknowledged.
	last := u.nodes[2]
	u.wantNothingInvalid(last)
	begin, end := u.rec.Now(), u.outage(last.door.Name)
	last.Freeze()
	u.prepare(last, unreadCases)
	u.wantUnread()
	last.Kill()
	last.Binary = u.today
	last.Restart()
	end()
	u.lost(record.Loss{Of: record.TaskTimers, Begin: begin})
	u.awaitTodaysFormat()

	if report := u.finish(last); report.Resumes == 0 {
		t.Error("no client resumed from a cursor")
	}
}

func TestUpgradeAfterAFullStop(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, setup{})
	u.prepare(u.nodes[0], storedCases)
	startFirst, startSecond := u.stop(u.nodes[0]), u.stop(u.nodes[1])
	u.prepare(u.nodes[0], unreadCases)
	u.run(2 * time.Second) // the requeue queue and the short delays run out
	u.wantUnread()
	startFirst()
	startSecond()
	u.awaitTodaysFormat()
	u.finish(u.nodes[0])
}

// wantUnread guards the tests themselves, which prove little if some node took the messages at once.
func (u *upgrade) wantUnread() {
	u.t.Helper()
	if u.waiting("push") == 0 {
		u.t.Fatal("no push was left unread")
	}
}
