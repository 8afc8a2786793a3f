package codec

import (
	"runtime"
	"strings"
	"testing"
)

func TestAMillionFieldsCostNextToNothing(t *testing.T) {
	object := `{"channel":"a","data":0` + strings.Repeat(`,"\n":0`, 1_000_000) + `}`
	parser := Parser{MaxData: MaxBody}
	for _, text := range []string{object, "[" + object + "]", `{"channel":"a","data":` + object + `}`} {
		body := []byte(text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, asPush := parser.Pushes(body)
		_, _, asTask := parser.Tasks(body)
		ParseObject(body)
		runtime.ReadMemStats(&after)

		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 128<<10 {
			t.Errorf("%.30s: %d bytes were allocated", text, allocated)
		}
		inData := strings.HasSuffix(text, "}}")
		for _, err := range []error{asPush, asTask} {
			if inData != (err == nil) || err != nil && !strings.Contains(err.Error(), "over 100 fields") {
				t.Errorf("%.30s: got %v", text, err)
			}
		}
	}
}
