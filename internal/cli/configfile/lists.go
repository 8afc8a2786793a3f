package configfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Tidy drops the spaces and empty entries that people leave in a list.
func Tidy(entries []string) (tidy []string) {
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); entry != "" {
			tidy = append(tidy, entry)
		}
	}
	return tidy
}

// DecodeText drops a byte order mark, and decodes UTF-16 if it says so, as PowerShell's files do.
func DecodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadLines returns the lines of a file that are not blank. There must be one.
func ReadLines(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(DecodeText(file))
	lines := Tidy(strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' }))
	if err == nil && len(lines) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	return lines, err
}
