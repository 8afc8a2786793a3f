//go:build unix

package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func wantHistory(t *testing.T, node *harness.Node, of string, want ...string) {
	t.Helper()
	if got := history(node, of); !slices.Equal(got, want) {
		t.Errorf("%s has %.200q, want %.200q", of, got, want)
	}
}

func TestPublishSendsJSONAsItIsAndWordsAsAString(t *testing.T) {
	sh, node := newShell(t)
	const exact = `{"id": 9007199254740993, "text": "<&> 你好, a"}`
	sh.ok("publish", "a", exact)
	sh.ok("publish", "a", "Hello, world")
	sh.ok("publish", "a", "--text", "42")
	sh.piping("\uFEFF[1,\r\n2]\r\n").ok("publish", "a", "-")
	sh.piping("\xff\xfe7\x00\r\x00\n\x00").ok("publish", "a", "-")
	sh.piping("two\nlines\n").ok("publish", "a", "-", "--text")
	sh.ok("publish", "a", "--volatile", "unkept")
	wantHistory(t, node, "channels/a", exact, `"Hello, world"`, `"42"`, "[1,\r\n2]", "7", `"two\nlines"`)

	sh.ok("publish", "--all", "1")
	wantHistory(t, node, "channels/@all", "1")
	first := object(t, sh.ok("publish", "--user", "42", "--id", "x", "--json", "2"))
	contains(t, sh.ok("publish", "--user", "42", "--id", "x", "3"), "Already published x")
	if first["id"] != "x" || first["cursor"] == nil {
		t.Errorf("receipt %v", first)
	}
	wantHistory(t, node, "users/42", "2")
}

func TestPublishSaysWhatToMend(t *testing.T) {
	sh, node := newShell(t)
	sh.fails("give CHANNEL and DATA", "publish")
	sh.fails("DATA is missing", "publish", "a")
	sh.fails("single quotes", "publish", "a", "two", "words")
	sh.fails("no channel", "publish", "--user", "42", "a", "1")
	sh.fails("DATA is not valid JSON", "publish", "a", "{text:1}")
	sh.fails("UTF-8", "publish", "a", "caf\xe9")
	sh.fails("standard input is empty", "publish", "a", "-")
	sh.piping("{\n\"a\": 1,\n}").fails("at line 3", "publish", "a", "-")
	sh.piping("1\n2\n").fails("--lines", "publish", "a", "-")
	sh.piping("[\n1\n]\n").fails("line 1 opens JSON that spans lines", "publish", "a", "--lines")
	sh.piping("1\r2\r").fails("LF or CRLF", "publish", "a", "--lines")
	sh.fails("--lines < FILE", "publish", "a", "--lines", "pushes.jsonl")
	wantHistory(t, node, "channels/a")
}

func TestLinesKeepTheirOrderAndCanBeSentAgain(t *testing.T) {
	sh, node := newShell(t)
	var lines []string
	for i := range 2500 {
		lines = append(lines, fmt.Sprintf(`{"n":%d}`, i))
	}
	sh = sh.piping("\uFEFF" + strings.Join(lines, "\r\n \r\n"))
	contains(t, sh.ok("publish", "a", "--lines", "--id", "import"), "Published 2500 pushes.")
	contains(t, sh.ok("publish", "a", "-", "--lines", "--id", "import"), "Published 0 pushes; 2500 had been sent before.")
	wantHistory(t, node, "channels/a", lines[1500:]...)
}

func TestLinesStopAtABadOneAndNameIt(t *testing.T) {
	sh, node := newShell(t, "--max-data=20")
	for channel, bad := range map[string]string{"broken": "{oops", "latin": "\"caf\xe9\"", "large": strings.Repeat("1", 21)} {
		input := sh.piping("1\n\n2\n" + bad + "\n3\n")
		input.fails("line 4", "publish", channel, "--lines", "--id", "x")
		input.fails("lines up to 3 were published", "publish", channel, "--lines", "--id", "x")
		wantHistory(t, node, "channels/"+channel, "1", "2")
	}
}

func TestLinesOfASlowPipeGoAtOnceUntilAnInterrupt(t *testing.T) {
	sh, _ := newShell(t)
	reader, writer, err := os.Pipe()
	testenv.Require(t, err)
	defer reader.Close()
	defer writer.Close()
	cmd := sh.command("publish", "a", "--lines", "--text", "--json", "--id", "log")
	cmd.Stdin = reader
	publisher := start(t, cmd)
	for number := 1; number <= 2; number++ {
		fmt.Fprintln(writer, "some words")
		publisher.await(fmt.Sprintf(`"id":"log:%d"`, number))
	}
	publisher.Signal(os.Interrupt)
	if publisher.Wait() == nil {
		t.Error("an interrupted run exited with 0")
	}
}
