package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// patience bounds a start or a stop. It is long because a busy machine is slow.
const patience = 4 * time.Minute

// A Process is a running child. On Linux it dies with its parent, even one
// that was killed.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // of Wait; set before done is closed
}

// StartProcess starts cmd in a process group of its own, so that Ctrl-C
// reaches only the parent, which can then stop its children in order.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = childAttributes()
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so that
		// thread is kept until the child is gone.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the end, and returns nil if the exit status was 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends sig, unless the process has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop sends SIGTERM and returns as Wait does. A process that will not end is
// killed.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
		return p.err
	case <-time.After(patience):
		p.Kill()
		return fmt.Errorf("%s ignored SIGTERM for %v", p.cmd.Path, patience)
	}
}

// Await calls ready until it returns nil. It fails if the process ends first
// or takes too long.
func (p *Process) Await(ready func() error) error {
	deadline := time.After(patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return errors.Join(fmt.Errorf("%s ended before it was ready", p.cmd.Path), p.err)
		case <-deadline:
			return fmt.Errorf("%s was not ready after %v: %w", p.cmd.Path, patience, err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// startServer starts cmd with its output in the file log, and waits until it is
// ready. An error quotes the end of the log.
func startServer(cmd *exec.Cmd, log string, ready func() error) (*Process, error) {
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	p, err := StartProcess(cmd)
	if err != nil {
		return nil, err
	}
	if err := p.Await(ready); err != nil {
		p.Kill()
		text, _ := os.ReadFile(log)
		return nil, fmt.Errorf("%w\n%s", err, text[max(0, len(text)-4096):])
	}
	return p, nil
}
