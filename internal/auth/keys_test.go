package auth

import (
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one with %q", err, words)
	}
}

func TestKeysAllowOnlyAListedBearer(t *testing.T) {
	keys := NewKeys([]string{"old", " new\r\n", ""})
	for header, want := range map[string]bool{
		"Bearer old": true, "Bearer new": true, "bearer  new": true,
		"": false, "Bearer": false, "Bearer ": false, "old": false, "Basic old": false,
		"Bearer ol": false, "Bearer older": false, "Bearer OLD": false,
	} {
		if got := keys.Allow(header); got != want {
			t.Errorf("Allow(%q) = %v", header, got)
		}
	}
	if (Keys{}).Allow("Bearer ") {
		t.Error("the empty set allowed an empty key")
	}
}

func TestKeysDoNotAllocate(t *testing.T) {
	key := newSecret()
	keys, header := NewKeys([]string{key}), "Bearer "+key
	if n := testing.AllocsPerRun(100, func() { keys.Allow(header) }); n != 0 {
		t.Errorf("%v allocations a call", n)
	}
}
