//go:build unix

package acceptance

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/test/harness"
)

func TestTokens(t *testing.T) {
	onPair(t, nil, aTokenComesThreeWays, badTokensAreCloseCodes, grantsDecideChannels, aLiveTokenExpires,
		aRefreshReplacesGrants, aChannelTokenGrantsOneChannel, foreignPagesAreRefused)
}

func soon(seconds int64) int64 { return time.Now().Unix() + seconds }

func aTokenComesThreeWays(p pair) {
	token := issue(p.a, object{"user": 42})
	for query, header := range map[string]http.Header{
		"token=" + token: nil,
		"":               {"Authorization": {"Bearer " + token}},
		"subprotocol":    {"Sec-WebSocket-Protocol": {"thump.v1, bearer." + token}},
	} {
		conn, err := p.b.Connect(p.Context(), query, header)
		testenv.Require(p, err)
		equal(p, "user", harness.NewSocket(p, conn).Expect("hello").User, "42")
		equal(p, "thump.v1 was picked", conn.Subprotocol() == "thump.v1", query == "subprotocol")
	}
}

func badTokensAreCloseCodes(p pair) {
	unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, jwt.MapClaims{"sub": "u", "exp": soon(3600)}).SignedString(jwt.UnsafeAllowNoneSignatureType)
	for token, code := range map[string]int{
		"nonsense":                          4001,
		unsigned:                            4001,
		p.a.Token("u") + "x":                4001,
		p.a.Sign(object{"sub": "u"}):        4001,
		p.a.Sign(object{"exp": soon(3600)}): 4001,
		p.a.Sign(object{"sub": "u", "exp": soon(99 * 86400)}):           4001,
		p.a.Sign(object{"sub": "u", "exp": soon(3600), "channel": "a"}): 4001,
		p.a.Sign(object{"sub": "u", "exp": soon(-1)}):                   4002,
	} {
		equal(p, token, p.b.Dial("token="+token).Closed(), code)
	}
	refused(p, p.a.Post("/v1/tokens", object{"user": "u", "channels": []string{"a*"}}), 400, "invalid", "channels")
	refused(p, p.a.Post("/v1/tokens", object{"user": "u", "ttl": "999d"}), 400, "invalid", "--max-token-ttl")
}

func grantsDecideChannels(p pair) {
	s := signIn(p.b, p.name("u"), "room:1:*", "lobby")
	for _, channel := range []string{"room:1:a", "lobby", "public:a"} {
		subscribe(s, channel)
	}
	for _, channel := range []string{"room:10:a", "lobby2", "presence:a"} {
		s.Send(object{"type": "subscribe", "channel": channel})
		denied(p, s, "forbidden", "channels claim")
	}
	s.Send(object{"type": "subscribe", "channel": "@user:someone"})
	denied(p, s, "invalid", "@")
}

func aLiveTokenExpires(p pair) {
	expiry := soon(4)
	equal(p, "close code", p.b.Dial("token="+p.a.Sign(object{"sub": p.name("u"), "exp": expiry})).Closed(), 4002)
	equal(p, "closed no sooner than exp", soon(0) >= expiry, true)
}

func aRefreshReplacesGrants(p pair) {
	user := p.name("u")
	s := signIn(p.b, user, "a", "b")
	subscribe(s, "a")
	subscribe(s, "b")
	s.Send(object{"type": "refresh", "token": p.a.Token("another", "*")})
	denied(p, s, "forbidden", "sub")

	s.Send(object{"type": "refresh", "token": p.a.Token(user, "a", "c")})
	s.Expect("ok")
	equal(p, "dropped", s.Expect("unsubscribed").Raw, `{"type":"unsubscribed","channel":"b","reason":"forbidden"}`)
	subscribe(s, "c")
}

func aChannelTokenGrantsOneChannel(p pair) {
	user := p.name("u")
	s := signIn(p.b, user)
	with := func(channel string, grant object) {
		s.Send(object{"type": "subscribe", "channel": channel, "token": issue(p.a, grant)})
	}
	with("doc:1", object{"user": user, "channel": "doc:2"})
	denied(p, s, "forbidden", "channel claim")
	with("doc:1", object{"user": "another", "channel": "doc:1"})
	denied(p, s, "forbidden", "sub")

	with("doc:1", object{"user": user, "channel": "doc:1"})
	s.Expect("subscribed")
	p.a.Publish("doc:1", 1)
	s.Expect("push")
}

func foreignPagesAreRefused(p pair) {
	for _, origin := range []string{p.b.URL, "http://localhost:5173"} {
		conn, err := p.b.Connect(p.Context(), "", http.Header{"Origin": {origin}})
		testenv.Require(p, err)
		harness.NewSocket(p, conn).Expect("hello")
	}
	_, err := p.b.Connect(p.Context(), "", http.Header{"Origin": {"https://elsewhere.example"}})
	contains(p, fmt.Sprint(err), "status 403")
	p.b.AwaitLog("--allowed-origins")
}

func TestTokensOfAnIdentityProvider(t *testing.T) {
	t.Parallel()
	public, private, _ := ed25519.GenerateKey(nil)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"k","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	}))
	t.Cleanup(provider.Close)
	n := harness.Single(t, "--jwks-url="+provider.URL, "--token-audience=app", "--token-issuer=idp", "--token-channels-claim=https://app/channels")
	sign := func(audience string) string {
		token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
			"sub": "u", "exp": soon(600), "aud": audience, "iss": "idp", "https://app/channels": []string{"a"},
		})
		token.Header["kid"] = "k"
		text, _ := token.SignedString(private)
		return text
	}
	subscribe(connect(n, sign("app")), "a")
	equal(t, "close code", n.Dial("token="+sign("another app")).Closed(), 4001)
}
