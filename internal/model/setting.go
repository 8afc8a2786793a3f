package model

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A Setting is the path of a node's setting, as messages write it: "--max-data" or "keys[0].can".
type Setting string

// Entry returns the path of an entry of this list.
func (s Setting) Entry(index int) Setting { return Setting(fmt.Sprintf("%s[%d]", s, index)) }

// Field returns the path of a field of this entry.
func (s Setting) Field(name string) Setting { return s + "." + Setting(name) }

// Errorf returns a [SettingError] whose message is the setting followed by the rest of a sentence.
func (s Setting) Errorf(format string, args ...any) error {
	return Blame(fmt.Errorf("%s %w", s, fmt.Errorf(format, args...)), s)
}

// Wrap returns a [SettingError] whose message is the setting, a colon and err, or nil if err is nil.
func (s Setting) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return Blame(fmt.Errorf("%s: %w", s, err), s)
}

// A SettingError is a mistake in the settings. It lets whoever read them say where they were written.
type SettingError struct {
	Settings []Setting // those that could be changed to mend it, the likeliest first
	Err      error
}

func (e *SettingError) Error() string { return e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }

// Blame returns err as a [SettingError] with the same message, or nil if err is nil.
func Blame(err error, settings ...Setting) error {
	if err == nil {
		return nil
	}
	return &SettingError{Settings: settings, Err: err}
}

// MinSecret is the fewest bytes of a secret that guards a node which other machines can reach.
const MinSecret = 16

// A random password may hold any of $ % { ( and a quote, so a mark alone proves nothing. These match
// only where the text as a whole has the shape of a slip.
const (
	quoteMark = `["'` + "`" + `“”„‘’]`
	plainText = `[\w.:/@?&=+%,-]*` // what a prefix or a URL around a placeholder is made of
	expansion = `\$\{[\w{ ][^}]*\}+|\$\((?:[\w.-]+|[^)]* [^)]*)\)|\{\{[^}]+\}\}`
	variable  = `\$(?:[A-Z_][A-Z\d_]{2,}|[a-z]+(?:_[a-z\d]+)+|env:\w+)|%[A-Za-z_]\w{2,}%|<[A-Za-z][\w -]+>`
)

var (
	quoted = regexp.MustCompile(`(?s)^\[?\\?` + quoteMark + `.*` + quoteMark + `\]?(?:\s+#.*)?$`)
	// A variable has no brackets to end it, so it must be the whole text or a whole part of a URL.
	placeholder = regexp.MustCompile(`^` + plainText + `(?:(?:` + expansion + `)` + plainText + `)+$` +
		`|^(?:whsec_)?(?:` + variable + `)$` +
		`|^[a-z+]+://(?:.*[:/@=])?(?:` + variable + `)(?:$|[:/@?&])`)
)

// CheckSecret refuses a secret, or a URL that may hold one, which a shell or a template was meant to
// replace and did not. Anyone who has seen such a file could guess it. The error reads well after the
// setting's name, and does not quote the text.
func CheckSecret(text string) error {
	switch text = strings.TrimSpace(text); {
	case quoted.MatchString(text):
		return errors.New("is in quotes, which would be a part of it; remove them, since Docker's env files and the files of secrets keep them")
	case placeholder.MatchString(text):
		return errors.New("has a placeholder, such as ${NAME}, $(NAME), $NAME, %NAME%, {{ name }} or <name>, that nothing replaced; give the value itself")
	case strings.HasPrefix(text, "# "):
		return errors.New("is a comment, which would work as a secret; remove it")
	}
	return nil
}
