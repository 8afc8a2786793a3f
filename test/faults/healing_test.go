//go:build linux && long

package faults

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// withoutHealing builds a thump that never reads a hole from history. The
// change is an overlay of the build, so the product has no such switch.
func withoutHealing(t *testing.T) string {
	t.Helper()
	const start = "func (c *channel) startRepairLocked() {"
	original := filepath.Join(harness.Root(t), "internal", "channel", "stream", "repair.go")
	source, err := os.ReadFile(original)
	testenv.Require(t, err)
	if !bytes.Contains(source, []byte(start)) {
		t.Fatalf("%s no longer has %q", original, start)
	}
	changed, overlay := filepath.Join(t.TempDir(), "repair.go"), filepath.Join(t.TempDir(), "overlay.json")
	testenv.Require(t, os.WriteFile(changed, bytes.Replace(source, []byte(start), []byte(start+" return;"), 1), 0o600))
	replacements, err := json.Marshal(harness.Object{"Replace": harness.Object{original: changed}})
	testenv.Require(t, err)
	testenv.Require(t, os.WriteFile(overlay, replacements, 0o600))
	binary, err := harness.Build("-race=false", "-overlay", overlay)
	testenv.Require(t, err)
	return binary
}

// This is the fault "link to RabbitMQ cut", which the real binary passes.
func TestCheckerCatchesANodeThatDoesNotHeal(t *testing.T) {
	binary := withoutHealing(t) // while no other test needs the cores
	t.Parallel()
	r := newRig(t, setup{binary: binary})
	sound, victim := r.nodes[0], r.nodes[1]
	r.load.Start()
	r.awaitPush(r.load.Publish(sound.gateway, quiet, 1, 0), sound.watcher, victim.watcher)

	mend := cutFromRabbit(r, victim)
	missed := r.load.Publish(sound.gateway, quiet, 1, 0)
	r.run(time.Second)
	mend()
	r.awaitService()

	report := r.settle(lastPushLimit)
	t.Log(report)
	blames := func(n *node) bool {
		return slices.ContainsFunc(report.Violations, func(v record.Violation) bool {
			return v.Rule == record.Undelivered && strings.HasPrefix(v.Detail, n.watcher.Name) && strings.Contains(v.Detail, missed+" ")
		})
	}
	if !blames(victim) || blames(sound) {
		t.Errorf("want %s found missing on the node that was cut off, and only there", missed)
	}
}
