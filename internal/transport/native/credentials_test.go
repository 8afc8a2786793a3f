package native

import (
	"net/http"
	"net/url"
	"testing"
)

func TestLookingForCredentialsDoesNotAllocate(t *testing.T) {
	query := url.Values{"channel": {"public:a"}, "since[public:a]": {"AY6F2eJi"}}
	anonymous := &http.Request{Header: http.Header{subprotocolHeader: {"thump.v1"}}}
	signedIn := &http.Request{Header: http.Header{subprotocolHeader: {"thump.v1, bearer.a.b.c"}}}
	allocations := testing.AllocsPerRun(100, func() {
		if findToken(signedIn, query) != "a.b.c" || findToken(anonymous, query) != "" || findUnread(anonymous.Header, query) != "" {
			t.Fatal("the wrong credential was found")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
