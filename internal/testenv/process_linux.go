package testenv

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Freeze suspends the process, and returns once every one of its threads has stopped. SIGSTOP alone
// would not do: on a busy machine, threads go on answering for a while after it was sent.
func (p *Process) Freeze() error {
	p.Signal(syscall.SIGSTOP)
	for {
		// The kernel reports a stop after the last thread's. WNOWAIT leaves an exit for Wait to find.
		err := unix.Waitid(unix.P_PID, p.PID(), new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }
