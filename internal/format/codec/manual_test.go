package codec

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTheManualsTimesAndDurations(t *testing.T) {
	page, err := os.ReadFile("../../../docs/formats.md")
	if err != nil {
		t.Fatal(err)
	}
	times, durations, _ := strings.Cut(string(page), "## Durations")
	checkExamples(t, times, func(o *Object) bool { return o.Time("v").Equal(time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC)) })
	checkExamples(t, durations, func(o *Object) bool { return o.Duration("v") == 90*time.Minute })
}

func checkExamples(t *testing.T, section string, isRight func(*Object) bool) {
	taken, refused, _ := strings.Cut(section, "| Refused |")
	for i, table := range []string{taken, refused} {
		examples := regexp.MustCompile("`([^`\n]*[0-9][^`\n]*)`").FindAllStringSubmatch(table, -1)
		if len(examples) == 0 {
			t.Error("a table is missing")
		}
		for _, example := range examples {
			value := []byte(example[1])
			if value[0] != '{' {
				value = AppendString(nil, example[1])
			}
			o := ParseObject(Write(nil).Raw("v", value).End())
			if right := isRight(o); right != (i == 0) || (o.Err() == nil) != (i == 0) {
				t.Errorf("%s: right is %v, with %v", value, right, o.Err())
			}
		}
	}
}
