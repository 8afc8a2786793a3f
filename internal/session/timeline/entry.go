package timeline

import (
	"log/slog"
	"strings"
	"time"

	"github.com/thump/thump/internal/format/codec"
)

// maxText is the most bytes of a field that are kept. A client chooses some of them.
const maxText = 256

// A Type says what happened.
type Type string

// The types.
const (
	Connected Type = "connected" // with Node, Transport and UserAgent
	Closed    Type = "closed"    // with Code and Reason
	Refused   Type = "refused"   // with Reason, and unless it was a token for the connection, Channel
	Reset     Type = "reset"     // with Channel
)

// An Entry is one thing that happened to a connection.
type Entry struct {
	At         time.Time `json:"-"`
	Type       Type      `json:"type"`
	Connection string    `json:"connection,omitempty"`
	Node       string    `json:"node,omitempty"`
	Transport  string    `json:"transport,omitempty"`
	UserAgent  string    `json:"user_agent,omitempty"`
	Channel    string    `json:"channel,omitempty"`
	Code       int       `json:"code,omitempty"`
	Reason     string    `json:"reason,omitempty"`
}

// AppendJSON appends the entry as an object. Without a time, that is its stored form.
func (e Entry) AppendJSON(dst []byte) []byte {
	w := codec.Write(dst).Time("at", e.At).String("type", string(e.Type)).String("connection", e.Connection).
		String("node", e.Node).String("transport", e.Transport).String("user_agent", e.UserAgent).String("channel", e.Channel)
	if e.Code != 0 {
		w = w.Int("code", e.Code)
	}
	return w.String("reason", e.Reason).End()
}

func (e Entry) attributes(user string) (attributes []slog.Attr) {
	if e.Code != 0 {
		attributes = append(attributes, slog.Int("code", e.Code))
	}
	for _, field := range [][2]string{
		{"user", user}, {"connection", e.Connection}, {"transport", e.Transport}, {"user_agent", e.UserAgent}, {"channel", e.Channel}, {"reason", e.Reason},
	} {
		if field[1] != "" {
			attributes = append(attributes, slog.String(field[0], field[1]))
		}
	}
	return attributes
}

// shorten returns valid text that does not keep a long original alive.
func shorten(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxText)], "\uFFFD"))
}
