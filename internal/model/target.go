package model

import (
	"crypto/rand"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName is the length in bytes of the longest channel, user, id or event.
const MaxName = 255

// A Target is where a push goes: a channel, a user or everyone. Each has a history of its own.
// A channel's target is its name, which never starts with "@", so the three cannot collide.
type Target string

const (
	// All is the target of pushes to everyone.
	All Target = "@all"
	// Me is the channel on which a connection sees the pushes to its user.
	Me = "@me"

	userPrefix = "@user:"
)

// User returns the target of pushes to one user.
func User(id string) Target { return Target(userPrefix + id) }

// User returns the user that t stands for, if it is one.
func (t Target) User() (id string, ok bool) { return strings.CutPrefix(string(t), userPrefix) }

// Channel returns the name that subscribers know t by.
func (t Target) Channel() string {
	if _, ok := t.User(); ok {
		return Me
	}
	return string(t)
}

// NewID returns an id that nobody else will make.
func NewID() string { return rand.Text() }

// CheckName reports why name cannot be a user, id or event. The message calls it field.
func CheckName(field, name string) error {
	switch {
	case name == "":
		return Invalid.Errorf("%s is empty; give 1 to %d bytes", field, MaxName)
	case len(name) > MaxName:
		return Invalid.Errorf("%s is %d bytes long; the limit is %d", field, len(name), MaxName)
	case !utf8.ValidString(name):
		return Invalid.Errorf("%s %q is not valid UTF-8", field, Excerpt(name))
	case strings.ContainsFunc(name, unicode.IsControl):
		return Invalid.Errorf("%s %q has a control character; remove it", field, Excerpt(name))
	}
	return nil
}

// CheckGroup reports why name cannot be a group of tasks. The message calls it field.
func CheckGroup(field, name string) error {
	if strings.HasPrefix(name, "@") || strings.Contains(name, "*") {
		return Invalid.Errorf(`%s %q starts with "@" or has a "*"; a group is named as a channel is`, field, Excerpt(name))
	}
	return CheckName(field, name)
}

// CheckChannel reports why name cannot be a channel.
func CheckChannel(name string) error {
	switch {
	case strings.HasPrefix(name, "@"):
		return Invalid.Errorf(`channel %q starts with "@", which is kept for @all and @me; to reach those, send to "all" or to a "user"`, Excerpt(name))
	case strings.Contains(name, "*"):
		return Invalid.Errorf(`channel %q has a "*", which is only for patterns; name one channel`, Excerpt(name))
	}
	return CheckName("channel", name)
}
