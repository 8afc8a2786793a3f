//go:build !linux

package testenv

import (
	"errors"
	"syscall"
)

// With no signal for a parent's death, children stay in its process group,
// where Ctrl-C reaches them.
func childAttributes() *syscall.SysProcAttr { return nil }

// Freeze needs Linux.
func (p *Process) Freeze() error { return errors.ErrUnsupported }

// Thaw has nothing to undo.
func (p *Process) Thaw() {}
