package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAKeyInQuotesOrAPlaceholderIsNamedBeforeItIsSent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	for key, cause := range map[string]string{
		`""`: "in quotes", `"hunter2,other"`: "in quotes", "${hunter2}": "placeholder", "hunter2\n": "<nil>",
	} {
		if err := os.WriteFile(file, []byte(key), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, flags := range []nodeFlags{{APIKey: key}, {APIKeyFile: file}} {
			_, _, err := flags.key()
			if got := fmt.Sprint(err); !strings.Contains(got, cause) || strings.Contains(got, "hunter2") {
				t.Errorf("%+v: got %s, want %q and no key", flags, got, cause)
			}
		}
	}
}
