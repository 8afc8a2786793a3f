//go:build unix

package acceptance

import (
	"net/http"
	"testing"

	"github.com/thump/thump/test/harness"
)

func TestChannelRules(t *testing.T) {
	config := harness.ConfigFlag(t, `
history-size: 4
channels:
  - {match: "public:short:*", history-size: 2}
  - {match: "public:ticker:*", latest: true}
  - {match: "@me", history-size: 1}
`)
	onPair(t, []string{config}, eachChannelKeepsWhatItsRuleSays, aNewSubscriberHasThePriceAtOnce)
}

func eachChannelKeepsWhatItsRuleSays(p pair) {
	for i := range 5 {
		p.a.Post("/v1/pushes", object{"channels": []string{"public:short:1", "public:usual"}, "data": i}).Want(http.StatusOK)
		p.a.Post("/v1/pushes", object{"user": "ann", "data": i}).Want(http.StatusOK)
	}
	for path, want := range map[string]string{
		"channels/public:short:1": "[3 4] false", "channels/public:usual": "[1 2 3 4] false", "users/ann": "[4] false",
	} {
		var page backwards
		p.b.Get("/v1/" + path + "/history?last=10").Want(http.StatusOK).Decode(&page)
		equal(p, path, page.String(), want)
	}
}

func aNewSubscriberHasThePriceAtOnce(p pair) {
	const channel = "public:ticker:gold"
	stale := p.a.Publish(channel, "stale")
	publishNumbers(p.a, channel, 10)
	equal(p, "a new subscriber's first", string(listen(p.b, channel).Expect("push").Data), "9")

	resumed := p.b.Dial("since[" + channel + "]=" + stale)
	resumed.Until("subscribed")
	equal(p, "a resuming subscriber's first", string(resumed.Expect("push").Data), "9")
}
