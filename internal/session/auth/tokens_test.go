package auth

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"github.com/thump/thump/internal/model"
)

const (
	secret = "0123456789abcdef0123456789abcdef"
	// Inside a synctest bubble it is 946684800, the start of the year 2000.
	inAnHour = `"exp":946688400`
)

func tokensFor(t testing.TB, config Config) *Tokens {
	t.Helper()
	if config.Secrets == nil {
		config.Secrets = []string{secret}
	}
	config.Logger = slog.New(slog.DiscardHandler)
	tokens, err := NewTokens(config)
	if err != nil {
		t.Fatal(err)
	}
	return tokens
}

// sign makes a token of exactly these bytes, as another library might.
func sign(t testing.TB, alg, kid string, key any, claims string) string {
	t.Helper()
	header := fmt.Sprintf(`{"alg":%q,"kid":%q}`, alg, kid)
	if kid == "" {
		header = fmt.Sprintf(`{"alg":%q}`, alg)
	}
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(header)) + "." + encode([]byte(claims))
	signature, err := jwt.GetSigningMethod(alg).Sign(text, key)
	if err != nil {
		t.Fatal(err)
	}
	return text + "." + encode(signature)
}

func hs256(t testing.TB, members string) string {
	t.Helper()
	return sign(t, "HS256", "", []byte(secret), "{"+members+"}")
}

func TestClaimsAreReadExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := tokensFor(t, Config{})
		for members, want := range map[string]Claims{
			`"sub":42`:                             {User: "42"},
			`"sub":123456789012345678901234567891`: {User: "123456789012345678901234567891"},
			`"sub":"李","channels":null,"info":null,"channel":null`: {User: "李"},
			`"sub":"a","iat":946684830.5,"nbf":946684830`:          {User: "a", IssuedAt: time.UnixMilli(946684830500)},
			`"sub":"a","channels":["x","y:*"]`:                     {User: "a", Grant: Grant{Channels: model.Patterns{"x", "y:*"}}},
			`"sub":"a","channels":"y:*"`:                           {User: "a", Grant: Grant{Channels: model.Patterns{"y:*"}}},
			`"sub":"a","channel":"x","channels":["*"]`:             {User: "a", Grant: Grant{Channel: "x"}},
			`"sub":"a","info":{"z": 9007199254740993, "a": "<"}`:   {User: "a", Grant: Grant{Info: json.RawMessage(`{"z":9007199254740993,"a":"<"}`)}},
		} {
			want.ExpiresAt = time.Unix(946688400, 0)
			got, err := tokens.Verify(t.Context(), hs256(t, members+","+inAnHour))
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, %v", members, got, err)
			}
		}
	})
}

func TestInvalidTokensSayTheFix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := tokensFor(t, Config{})
		const valid = `"sub":"a",` + inAnHour
		for token, words := range map[string]string{
			"":                            "not a JWT",
			"Bearer " + hs256(t, valid):   "not a JWT",
			strings.Repeat("a", 33<<10):   "32 KiB",
			hs256(t, "\"sub\":\"\xff\""):  "not a JWT",
			"eyJhbGciOiJOb25lIn0.e30.":    "alg",
			"eyJhbGciOiJSUzI1NiJ9.e30.AA": "--jwks-url",
			sign(t, "none", "", jwt.UnsafeAllowNoneSignatureType, "{"+valid+"}"): "alg",
			sign(t, "HS512", "", []byte("other"), "{"+valid+"}"):                 "signature",
			hs256(t, valid+`,"channels":"a:*,b:*"`):                              "--token-list-separator",
			sign(t, "HS256", "", []byte("other"), `{"sub":"a","exp":1}`):         "signature",
			sign(t, "HS256", "", []byte(secret), "null"):                         "needs sub",
			hs256(t, `"sub":"a"`):                                                "needs exp",
			hs256(t, `"sub":"a","exp":946688400000`):                             "milliseconds",
			hs256(t, `"sub":"a","exp":"946688400"`):                              "number",
			hs256(t, `"sub":"a","exp":949276801`):                                "--max-token-ttl",
			hs256(t, valid+`,"iat":900000000`):                                   "--max-token-ttl",
			hs256(t, valid+`,"iat":946685000`):                                   "future",
			hs256(t, valid+`,"nbf":946685000`):                                   "future",
			hs256(t, `"exp":1`):                                                  "needs sub",
			hs256(t, `"sub":4.2e1,`+inAnHour):                                    "integer",
			hs256(t, `"sub":"",`+inAnHour):                                       "sub",
			hs256(t, valid+`,"channels":["room*"]`):                              "room:*",
			hs256(t, valid+`,"channels":{"0":"a"}`):                              "list",
			hs256(t, valid+`,"channel":""`):                                      "one name",
			hs256(t, valid+`,"channel":"room:*"`):                                "channel",
			hs256(t, valid+`,"info":"`+strings.Repeat("x", maxInfo)+`"`):         "4 KiB",
		} {
			_, err := tokens.Verify(t.Context(), token)
			wantError(t, err, words)
		}
	})
}

func TestAnIssuedTokenIsValidUntilItsExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := tokensFor(t, Config{Audience: "app", Issuer: "me", UserClaim: "https://x/uid", ChannelsClaim: "https://x/channels", MaxTTL: time.Hour})
		grant := Grant{Channels: model.Patterns{"room:*"}, Info: json.RawMessage(`{"n":9007199254740993}`)}
		token, err := tokens.Issue("42", grant, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		want := Claims{User: "42", Grant: grant, IssuedAt: time.Unix(946684800, 0), ExpiresAt: time.Unix(946688400, 0)}
		time.Sleep(time.Hour - time.Millisecond)
		if got, err := tokens.Verify(t.Context(), token); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
		time.Sleep(time.Millisecond)
		if _, err := tokens.Verify(t.Context(), token); !errors.Is(err, ErrExpired) {
			t.Errorf("at its expiry: %v", err)
		}
	})
}

func TestConfiguredClaimsAreRequired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := tokensFor(t, Config{Audience: "app", Issuer: "me", UserClaim: "uid", ChannelsClaim: "rooms"})
		for members, words := range map[string]string{
			`"uid":1,"iss":"me"`:               "--token-audience",
			`"uid":1,"iss":"me","aud":"other"`: "--token-audience",
			`"uid":1,"iss":"me/","aud":"app"`:  "--token-issuer",
			`"sub":1,"iss":"me","aud":"app"`:   "needs uid",
		} {
			_, err := tokens.Verify(t.Context(), hs256(t, members+","+inAnHour))
			wantError(t, err, words)
		}
		got, err := tokens.Verify(t.Context(), hs256(t, `"uid":1,"iss":"me","aud":["x","app"],"rooms":["a"],"channels":["*"],`+inAnHour))
		if err != nil || !slices.Equal(got.Channels, model.Patterns{"a"}) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestEveryHMACTakesTheSameSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, alg := range []string{"HS256", "HS384", "HS512"} {
			if got, err := tokensFor(t, Config{}).Verify(t.Context(), sign(t, alg, "", []byte(secret), `{"sub":"a",`+inAnHour+`}`)); err != nil || got.User != "a" {
				t.Errorf("%s: got %+v, %v", alg, got, err)
			}
		}
	})
}

func TestChannelsAsProvidersWriteThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		both := model.Patterns{"a:*", "b"}
		for _, c := range []struct {
			claim, separator, members string
			want                      model.Patterns
		}{
			{"app.channels", "", `"app":{"channels":["a:*","b"]}`, both},
			{"app.channels", "", `"app.channels":["a:*","b"],"app":{"channels":["*"]}`, both},
			{"https://x.io/claims.app.rooms", "", `"https://x.io/claims":{"app":{"rooms":["a:*","b"]}}`, both},
			{"app.channels", "", `"app":"text","channels":["*"]`, nil},
			{"app.channels", "", `"app":{"channels":null}`, nil},
			{"c", "", `"c":"a, b"`, model.Patterns{"a, b"}},
			{"c", ",", `"c":"a:*, b,"`, both},
			{"c", ",", `"c":"[a:*,b]"`, both},
			{"c", ",", `"c":"[\"a:*\",\"b\"]"`, both},
			{"c", ",", `"c":["a,b"]`, model.Patterns{"a,b"}},
			{"c", ",", `"c":"chat:Ann Lee"`, model.Patterns{"chat:Ann Lee"}},
			{"c", ",", `"c":""`, nil},
			{"scope", " ", `"scope":"a:* b"`, both},
		} {
			tokens := tokensFor(t, Config{ChannelsClaim: c.claim, ListSeparator: c.separator})
			if got, err := tokens.Verify(t.Context(), hs256(t, `"sub":"a",`+c.members+","+inAnHour)); err != nil || !slices.Equal(got.Channels, c.want) {
				t.Errorf("%s: got %q, %v", c.members, got.Channels, err)
			}
		}
		got, err := tokensFor(t, Config{UserClaim: "user.id"}).Verify(t.Context(), hs256(t, `"user":{"id":9007199254740993},`+inAnHour))
		if err != nil || got.User != "9007199254740993" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestSecretsRotate(t *testing.T) {
	before, during, after := tokensFor(t, Config{Secrets: []string{"old"}}), tokensFor(t, Config{Secrets: []string{"new", "old"}}), tokensFor(t, Config{Secrets: []string{"new"}})
	for i, c := range []struct {
		issuer, verifier *Tokens
		valid            bool
	}{{before, during, true}, {during, after, true}, {before, after, false}} {
		token, _ := c.issuer.Issue("a", Grant{}, time.Hour)
		if _, err := c.verifier.Verify(t.Context(), token); (err == nil) != c.valid {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestIssueRefusesWhatVerifyWould(t *testing.T) {
	tokens := tokensFor(t, Config{})
	for _, c := range []struct {
		user  string
		grant Grant
		ttl   time.Duration
		words string
	}{
		{"", Grant{}, time.Hour, "user"},
		{"a", Grant{}, time.Millisecond, "ttl"},
		{"a", Grant{}, 721 * time.Hour, "--max-token-ttl"},
		{"a", Grant{Channel: "x", Channels: model.Patterns{"y"}}, time.Hour, "not both"},
		{"a", Grant{Channels: model.Patterns{"y*"}}, time.Hour, "channels"},
		{"a", Grant{Channels: slices.Repeat(model.Patterns{"channel"}, 4000)}, time.Hour, "32 KiB"},
		{"a", Grant{Info: json.RawMessage(`{`)}, time.Hour, "info"},
		{"a", Grant{Info: json.RawMessage(`"` + strings.Repeat("<", 1000) + `"`)}, time.Hour, "4 KiB"},
	} {
		_, err := tokens.Issue(c.user, c.grant, c.ttl)
		wantError(t, err, c.words)
	}
}

func TestBadConfigNamesTheFlag(t *testing.T) {
	for words, config := range map[string]Config{
		"--token-secret or":             {},
		"empty entry":                   {Secrets: []string{secret, ""}},
		"--max-token-ttl":               {Secrets: []string{secret}, MaxTTL: -1},
		"--token-user-claim":            {Secrets: []string{secret}, UserClaim: "exp"},
		"--token-channels-claim":        {Secrets: []string{secret}, ChannelsClaim: "sub"},
		"--token-audience-claim cannot": {Secrets: []string{secret}, Audience: "a", AudienceClaim: "sub"},
		"--token-audience-claim needs":  {Secrets: []string{secret}, AudienceClaim: "client_id"},
		"--token-backdated is only":     {Secrets: []string{secret}, Backdated: time.Minute},
		"--token-audience":              {JWKSURL: "https://id.test", Issuer: "i"},
		"must be a URL":                 {JWKSURL: "id.test/jwks", Issuer: "i", Audience: "a"},
	} {
		_, err := NewTokens(config)
		wantError(t, err, words)
	}
}

func FuzzUnsignedTextIsNeverValid(f *testing.F) {
	tokens := tokensFor(f, Config{Secrets: []string{newSecret()}})
	f.Add(hs256(f, fmt.Sprintf(`"sub":"a","exp":%d`, time.Now().Add(time.Hour).Unix())))
	f.Add("eyJhbGciOiJub25lIn0.e30.")
	f.Fuzz(func(t *testing.T, token string) {
		if _, err := tokens.Verify(t.Context(), token); err == nil || errors.Is(err, ErrExpired) {
			t.Errorf("%q passed the signature check: %v", token, err)
		}
	})
}

func FuzzAcceptedClaimsAreWellFormed(f *testing.F) {
	tokens := tokensFor(f, Config{})
	expiry := fmt.Sprintf(`"exp":%d,`, time.Now().Add(24*time.Hour).Unix())
	f.Add(`"sub":1,"channels":["a:*"],"info":{"a":[1]}`)
	f.Add(`"sub":"a","channel":"b","nbf":1e3,"exp":1e400`)
	f.Fuzz(func(t *testing.T, members string) {
		c, err := tokens.Verify(t.Context(), hs256(t, expiry+members))
		if err != nil {
			return
		}
		if model.CheckName("user", c.User) != nil || c.Info != nil && (!json.Valid(c.Info) || !utf8.Valid(c.Info)) ||
			c.Channel != "" && c.Channels != nil || time.Until(c.ExpiresAt) > defaultMaxTTL+clockSkew {
			t.Errorf("accepted %+v", c)
		}
	})
}
