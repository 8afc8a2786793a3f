package cli

import (
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/thump/thump/internal/testenv"
)

func TestLinesShowProgressOnlyOnATerminal(t *testing.T) {
	sh, _ := newShell(t)
	sh = sh.piping("1\n2\n3\n")
	if output, err := sh.command("publish", "a", "--lines").CombinedOutput(); err != nil || string(output) != "Published 3 pushes.\n" {
		t.Errorf("into a pipe: %q, %v", output, err)
	}

	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	testenv.Require(t, err)
	defer screen.Close()
	testenv.Require(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	testenv.Require(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testenv.Require(t, err)
	cmd := sh.command("publish", "a", "--lines")
	cmd.Stdout, cmd.Stderr = terminal, terminal
	testenv.Require(t, cmd.Run())
	terminal.Close()
	shown, _ := io.ReadAll(screen) // a closed terminal ends with an error
	contains(t, string(shown), "3 published\r\x1b[KPublished 3 pushes.")
}
