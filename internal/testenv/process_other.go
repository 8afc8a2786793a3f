//go:build !linux

package testenv

import "syscall"

// With no signal for a parent's death, children stay in its process group,
// where Ctrl-C reaches them.
func childAttributes() *syscall.SysProcAttr { return nil }
