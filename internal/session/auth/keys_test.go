package auth

import (
	"net/http"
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

func TestKeysAreFoundOnlyByAListedBearer(t *testing.T) {
	var keys Keys
	rotated, other := &Key{Name: "rotated"}, &Key{Name: "other"}
	keys.Add("old", rotated)
	keys.Add(" new\r\n", rotated)
	keys.Add("", other)
	keys.Add("own", other)
	if taken := keys.Add("new", other); taken != rotated {
		t.Errorf("a second key took the secret of %v", taken)
	}
	for header, want := range map[string]*Key{
		"Bearer old": rotated, "Bearer new": rotated, "bearer  new": rotated, "Bearer own": other,
		"": nil, "Bearer": nil, "Bearer ": nil, "old": nil, "Basic old": nil,
		"Bearer ol": nil, "Bearer older": nil, "Bearer OLD": nil,
	} {
		if got := keys.Find(http.Header{"Authorization": {"Basic cHJveHk6MQ==", header}}); got != want {
			t.Errorf("Find(%q) = %v", header, got)
		}
	}
}

func TestKeysDoNotAllocate(t *testing.T) {
	var keys Keys
	secret := newSecret()
	keys.Add(secret, new(Key))
	header := "Bearer " + secret
	request := http.Header{"Authorization": {header}}
	if n := testing.AllocsPerRun(100, func() { keys.Find(request) }); n != 0 {
		t.Errorf("%v allocations a call", n)
	}
}
