package testenv

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

// The test runs itself as the child, whose threads are all busy.
func TestFreezeReturnsOnceEveryThreadHasStopped(t *testing.T) {
	if os.Getenv("THUMP_TEST_SPIN") != "" {
		for range 8 {
			go func() {
				for t.Context().Err() == nil {
					continue
				}
			}()
		}
		fmt.Println("started")
		time.Sleep(time.Minute)
		return
	}

	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "THUMP_TEST_SPIN=1", "GOMAXPROCS=9")
	output, err := cmd.StdoutPipe()
	Require(t, err)
	child, err := StartProcess(cmd)
	Require(t, err)
	defer child.Kill()
	_, err = bufio.NewReader(output).ReadString('\n')
	Require(t, err)

	for range 10 {
		Require(t, child.Freeze())
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", child.PID()))
		Require(t, err)
		if len(threads) < 2 {
			t.Fatalf("the child has the threads %v", threads)
		}
		for _, thread := range threads {
			if status, err := os.ReadFile(thread); !strings.Contains(string(status), "State:\tT") {
				t.Fatalf("%s is not stopped: %.60s, %v", thread, status, err)
			}
		}
		child.Thaw()
	}
}
