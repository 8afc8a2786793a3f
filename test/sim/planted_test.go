//go:build unix && long

package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// A plant is a bug that the simulation must find: a method of the product that returns at once.
type plant struct {
	name        string
	dir, method string
	returns     string
	mustBreak   record.Rule
	only        string // as -sim.only
}

var plants = []plant{
	{"no gap is repaired", "internal/channel/stream", "startRepairLocked", "", record.Undelivered, ""},
	{"no lost last push is looked for", "internal/channel/stream", "checkHeads", "nil", record.Undelivered, ""},
	{"no task gets a lost message back", "internal/task", "requeueLost", "nil", record.Unfinished, ""},
	// In the full mix a task's message is at risk so often that the checker must excuse its loss with its record.
	{"no task gets a lost record back", "internal/task", "restores", "false", record.Unfinished, "store flushed"},
	{"an excluded connection gets no cursor", "internal/transport/native", "Cursor", "", record.NeedlessReset, ""},
}

// The simulation must pass with no plant, and break the right rule with each.
func TestPlantedBugsAreFound(t *testing.T) {
	binary := buildWithPlants(t)
	runWith := func(plant, only string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), binary, "-test.run=^TestFaults$", "-test.timeout=5m", "-sim.only="+only)
		cmd.Env = append(os.Environ(), "PLANT="+plant)
		return cmd.CombinedOutput()
	}
	sound := map[string]bool{}
	for _, p := range plants {
		if !sound[p.only] {
			if output, err := runWith("none", p.only); err != nil {
				t.Fatalf("with no plant: %v\n%s", err, output)
			}
		}
		sound[p.only] = true
	}
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			output, err := runWith(p.name, p.only)
			runs := strings.Count(string(output), " "+string(p.mustBreak)+" (")
			t.Logf("%d runs broke the rule %q", runs, p.mustBreak)
			if err == nil || runs == 0 {
				t.Errorf("the bug was not found: %v\n%s", err, output)
			}
		})
	}
}

// buildWithPlants compiles this package's tests with every plant, of which the variable PLANT turns
// one on. The changes are an overlay of the build, so the product has no such switch.
func buildWithPlants(t *testing.T) (binary string) {
	t.Helper()
	temp, changed := t.TempDir(), map[string]string{}
	for _, p := range plants {
		dir := filepath.Join(harness.Root(t), p.dir)
		changed[filepath.Join(dir, "planted.go")] = fmt.Sprintf(`package %s; import "os"; var planted = os.Getenv("PLANT")`, filepath.Base(dir))
		path, source, opening := p.find(t, dir)
		if changed[path] != "" {
			source = changed[path]
		}
		changed[path] = strings.Replace(source, opening, fmt.Sprintf("%s if planted == %q { return %s };", opening, p.name, p.returns), 1)
	}
	write := func(name string, content []byte) string {
		path := filepath.Join(temp, name)
		testenv.Require(t, os.WriteFile(path, content, 0o600))
		return path
	}
	replace := map[string]string{}
	for path, source := range changed {
		replace[path] = write(fmt.Sprint(len(replace), ".go"), []byte(source))
	}
	overlay, err := json.Marshal(harness.Object{"Replace": replace})
	testenv.Require(t, err)
	binary = filepath.Join(temp, "sim.test")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", overlay), "-o", binary)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building with the plants: %v\n%s", err, output)
	}
	return binary
}

// find returns the file that has the plant's method, and the method's first line up to its brace.
// It fails the test unless there is exactly one, so a plant is never left out unnoticed.
func (p plant) find(t *testing.T, dir string) (path, source, opening string) {
	t.Helper()
	declaration := regexp.MustCompile(`(?m)^func \([^)]+\) ` + p.method + `\(.*? \{`)
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	testenv.Require(t, err)
	count := 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		testenv.Require(t, err)
		if found := declaration.FindAllString(string(content), -1); found != nil && !strings.HasSuffix(file, "_test.go") {
			path, source, opening, count = file, string(content), found[0], count+len(found)
		}
	}
	if count != 1 {
		t.Fatalf("%s has %d methods named %s; name the one that the plant %q is for", p.dir, count, p.method, p.name)
	}
	return path, source, opening
}
