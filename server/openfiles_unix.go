//go:build unix

package server

import "syscall"

// openFileLimit returns how many files the process may have open. Go has raised it as far as it can.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return maxOpenFiles
	}
	return int(min(limit.Cur, maxOpenFiles))
}
