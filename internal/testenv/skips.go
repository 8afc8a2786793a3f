package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

var skips = struct {
	sync.Mutex
	byCause map[string]int
}{byCause: map[string]int{}}

func noteSkip(cause error) {
	skips.Lock()
	defer skips.Unlock()
	skips.byCause[cause.Error()]++
}

// reportSkips writes to the terminal, because `go test ./...` drops the output of a package that passes.
func reportSkips() {
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer terminal.Close()
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".test")
	for cause, count := range skips.byCause {
		fmt.Fprintf(terminal, "SKIP\t%s: %d of its tests, because %s; make test installs it\n", name, count, cause)
	}
}
