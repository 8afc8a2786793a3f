//go:build unix

package ops

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestAConsoleLinkIsNeverMadeFromAProxysCredential(t *testing.T) {
	t.Parallel()
	n := harness.Single(t)
	post := func(path, bearer string) (answer struct{ Code, Key string }) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, n.URL+path, nil)
		testenv.Require(t, err)
		request.Close = true
		request.Header["Authorization"] = []string{"Basic cHJveHk6c2VjcmV0", "Bearer " + bearer}
		response, err := http.DefaultClient.Do(request)
		testenv.Require(t, err)
		defer response.Body.Close()
		testenv.Require(t, json.NewDecoder(response.Body).Decode(&answer))
		return answer
	}
	if got := post("/console/redeem", post("/v1/console-links", harness.APIKey).Code).Key; got != harness.APIKey {
		t.Errorf("the link redeems to %q", got)
	}
}
