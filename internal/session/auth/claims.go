package auth

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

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
