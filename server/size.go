package server

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Size is a number of bytes.
type Size int64

var (
	sizeSyntax = regexp.MustCompile(`^(\d{1,12}(?:\.\d+)?) *([a-z]*)$`)
	sizeUnits  = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
)

// UnmarshalText reads "65536", "64KiB", "1.5MB" and the like, in any case.
func (s *Size) UnmarshalText(text []byte) error {
	if parts := sizeSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text)))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		if unit, ok := sizeUnits[parts[2]]; ok && number*unit < 1<<60 {
			*s = Size(number * unit)
			return nil
		}
	}
	return fmt.Errorf("%q is not a size; write 65536, 64KiB, 16MiB or 1GiB", text)
}
