package testenv

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// The test runs itself as the parent. The child inherits the parent's output,
// so the pipe ends only when both are gone.
func TestChildDiesWithItsKilledParent(t *testing.T) {
	if os.Getenv("THUMP_TEST_PARENT") != "" {
		cmd := exec.Command("sleep", "120")
		cmd.Stdout = os.Stdout
		child, err := StartProcess(cmd)
		Require(t, err)
		fmt.Println("started")
		Require(t, child.Wait())
		return
	}

	output, input, err := os.Pipe()
	Require(t, err)
	defer output.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout = append(os.Environ(), "THUMP_TEST_PARENT=1"), input
	parent, err := StartProcess(cmd)
	Require(t, err)
	Require(t, input.Close())
	Require(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "started\n" {
		t.Fatalf("the parent said %q, %v", line, err)
	}

	parent.Kill()
	if _, err := io.ReadAll(output); err != nil {
		t.Fatalf("the child outlived its parent: %v", err)
	}
}
