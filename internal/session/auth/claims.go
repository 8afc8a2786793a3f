package auth

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"github.com/thump/thump/internal/model"
)

const maxInfo = 4 << 10

// Grant is what a token allows and says beyond naming its user.
type Grant struct {
	Channels model.Patterns
	Channel  string          // set in a channel token, which has no Channels
	Info     json.RawMessage // shown in presence; compact, at most 4 KiB
	// Send has the channels that the client may send to. In a channel token it is that channel or nothing.
	Send model.Patterns
}

// Claims is the content of a valid token.
type Claims struct {
	User string
	Grant
	IssuedAt  time.Time // iat, corrected for a provider that backdates it; zero without iat
	ExpiresAt time.Time
}

// checked returns the grant in the form that Grant documents.
func (g Grant) checked() (Grant, error) {
	if _, err := model.ParsePatterns(g.Channels); err != nil {
		return Grant{}, fmt.Errorf("channels: %w", err)
	}
	if g.Channel != "" {
		if err := model.CheckChannel(g.Channel); err != nil {
			return Grant{}, err
		}
	}
	if _, err := model.ParsePatterns(g.Send); err != nil {
		return Grant{}, fmt.Errorf("send: %w", err)
	}
	if len(g.Info) == 0 {
		return g, nil
	}
	var info bytes.Buffer
	if err := json.Compact(&info, g.Info); err != nil || !utf8.Valid(g.Info) {
		return Grant{}, errors.New("info must be JSON in UTF-8")
	}
	if info.Len() > maxInfo {
		return Grant{}, fmt.Errorf("info is %d bytes; the limit is 4 KiB", info.Len())
	}
	g.Info = info.Bytes()
	return g, nil
}

const (
	clockSkew = time.Minute // how far the issuer's clock may run ahead
	year10000 = 253402300800
)

// A payload is a token's claims, each as it was written, since decoding would
// round a large user id and reorder info.
type payload struct {
	jwt.Claims // only so that the library takes a payload; nil, and never called
	raw        map[string]json.RawMessage
	backdated  time.Duration // of its iat
}

func (p *payload) UnmarshalJSON(text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("not UTF-8")
	}
	return json.Unmarshal(text, &p.raw)
}

// read checks expiry last, so that ErrExpired means a newer token like this
// one would be accepted.
func (p *payload) read(config Config, now time.Time) (c Claims, err error) {
	if err = p.checkParties(config); err != nil {
		return Claims{}, err
	}
	if c.User, err = p.user(config.UserClaim); err != nil {
		return Claims{}, err
	}
	if c.Grant, err = p.grant(config); err != nil {
		return Claims{}, err
	}
	if c.IssuedAt, c.ExpiresAt, err = p.lifetime(config.MaxTTL, now); errors.Is(err, ErrExpired) {
		return Claims{User: c.User}, err
	} else if err != nil {
		return Claims{}, err
	}
	return c, nil
}

// lookUp finds a claim by its name, or else by a path such as "app_metadata.channels". A name on the path may have dots of its own.
func lookUp(claims map[string]json.RawMessage, path string) json.RawMessage {
	if value, ok := claims[path]; ok {
		return value
	}
	for i := strings.LastIndexByte(path, '.'); i > 0; i = strings.LastIndexByte(path[:i], '.') {
		var inner map[string]json.RawMessage
		if outer, ok := claims[path[:i]]; ok && json.Unmarshal(outer, &inner) == nil {
			return lookUp(inner, path[i+1:])
		}
	}
	return nil
}

// has counts a null claim as absent.
func (p *payload) has(name string) bool {
	value := lookUp(p.raw, name)
	return len(value) > 0 && string(value) != "null"
}

// decode reports whether the claim is there and fits the type of value.
func (p *payload) decode(name string, value any) bool {
	return p.has(name) && json.Unmarshal(lookUp(p.raw, name), value) == nil
}

// list reads an array of strings. A string is a list of one, unless there is a separator.
func (p *payload) list(name, separator string) (items []string, ok bool) {
	var listed jwt.ClaimStrings
	if !p.decode(name, &listed) {
		return nil, false
	}
	if separator == "" || lookUp(p.raw, name)[0] != '"' {
		return listed, true
	}
	return splitList(listed[0], separator), true
}

func splitList(text, separator string) (items []string) {
	if json.Unmarshal([]byte(text), &items) == nil {
		return items
	}
	// Cognito puts brackets around the values of an attribute that it has from SAML or OIDC.
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	items = nil
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (p *payload) checkParties(config Config) error {
	if config.Audience != "" {
		switch audience, _ := p.list(config.AudienceClaim, ""); {
		case slices.Contains(audience, config.Audience):
		case !p.has(config.AudienceClaim) && p.has("client_id"):
			return fmt.Errorf("token has no %s for --token-audience; to check its client_id, set --token-audience-claim", config.AudienceClaim)
		default:
			return fmt.Errorf("token's %s must include the node's --token-audience", config.AudienceClaim)
		}
	}
	var issuer string
	if config.Issuer != "" && (!p.decode("iss", &issuer) || issuer != config.Issuer) {
		return errors.New("token's iss must equal the node's --token-issuer, to the last slash")
	}
	return nil
}

var integer = regexp.MustCompile(`^-?[0-9]+$`)

func (p *payload) user(claim string) (string, error) {
	var user string
	if value := lookUp(p.raw, claim); integer.Match(value) {
		user = string(value)
	} else if !p.decode(claim, &user) {
		return "", fmt.Errorf("token needs %s: the user, as a string or an integer", claim)
	}
	return user, model.CheckName("token's "+claim, user)
}

func (p *payload) grant(config Config) (Grant, error) {
	var grant Grant
	channelsClaim := config.ChannelsClaim
	switch {
	case p.has("channel"):
		if !p.decode("channel", &grant.Channel) || grant.Channel == "" {
			return Grant{}, fmt.Errorf("token's channel must be one name; a list goes in %s", channelsClaim)
		}
	case p.has(channelsClaim):
		channels, ok := p.list(channelsClaim, config.ListSeparator)
		if !ok {
			return Grant{}, fmt.Errorf(`token's %s must be a list of patterns, as in ["room:*"]`, channelsClaim)
		}
		if len(channels) == 1 && config.ListSeparator == "" && strings.ContainsAny(channels[0], `, "`) && model.CheckPattern(channels[0]) != nil {
			return Grant{}, fmt.Errorf("token's %s is one string; to read it as a list, set --token-list-separator", channelsClaim)
		}
		grant.Channels = channels
	}
	if p.has("info") {
		grant.Info = p.raw["info"]
	}
	grant.Send = p.send(grant.Channel, config.ListSeparator)
	grant, err := grant.checked()
	if err != nil {
		return Grant{}, fmt.Errorf("token's %w", err)
	}
	return grant, nil
}

// send reads a malformed claim as none, since an identity provider may use the name for something else.
func (p *payload) send(channel, separator string) model.Patterns {
	if channel != "" {
		if string(p.raw["send"]) != "true" {
			return nil
		}
		return model.Patterns{channel}
	}
	listed, ok := p.list("send", separator)
	if !ok {
		return nil
	}
	patterns, _ := model.ParsePatterns(listed)
	return patterns
}

func (p *payload) lifetime(maxTTL time.Duration, now time.Time) (issued, expires time.Time, err error) {
	var notBefore time.Time
	for _, claim := range []struct {
		name string
		into *time.Time
	}{{"exp", &expires}, {"iat", &issued}, {"nbf", &notBefore}} {
		if *claim.into, err = p.date(claim.name); err != nil {
			return issued, expires, err
		}
	}
	// Counting from iat keeps a long-lived token from becoming valid late in
	// its life, after the record of its revocation has gone.
	start := issued
	if start.IsZero() {
		start = now
	}
	if !issued.IsZero() {
		issued = issued.Add(p.backdated)
	}
	switch latest := now.Add(clockSkew); {
	case expires.IsZero():
		err = errors.New("token needs exp: its expiry, in seconds since 1970")
	case issued.After(latest) && p.backdated > 0:
		err = errors.New("token's iat plus --token-backdated is in the future; check that flag, and the clocks")
	case issued.After(latest) || notBefore.After(latest):
		err = errors.New("token's iat or nbf is in the future; check the clocks")
	case !expires.After(now):
		err = ErrExpired
	case expires.Sub(start) > maxTTL:
		err = fmt.Errorf("token lives longer than --max-token-ttl, %s; give it an earlier exp", maxTTL)
	}
	return issued, expires, err
}

// date returns the zero time for an absent claim.
func (p *payload) date(claim string) (time.Time, error) {
	if !p.has(claim) {
		return time.Time{}, nil
	}
	var seconds float64
	if !p.decode(claim, &seconds) || seconds < 0 || seconds >= year10000 {
		return time.Time{}, fmt.Errorf("token's %s must be a number of seconds since 1970, not text or milliseconds", claim)
	}
	return time.UnixMilli(int64(seconds * 1000)), nil
}
