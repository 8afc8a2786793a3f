package codec

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/thump/thump/internal/model"
)

// A Writer is a JSON object under construction. Unlike encoding/json it passes raw values on
// byte for byte. Empty strings, raw values and times are left out.
type Writer []byte

// Write starts an object at the end of dst.
func Write(dst []byte) Writer { return append(dst, '{') }

// Extend reopens a finished object.
func Extend(object []byte) Writer { return object[:len(object)-1] }

// Name starts a field, whose value the caller appends.
func (w Writer) Name(name string) Writer {
	if w[len(w)-1] != '{' {
		w = append(w, ',')
	}
	w = append(append(w, '"'), name...)
	return append(w, '"', ':')
}

// Key is Name for a name that may need escaping.
func (w Writer) Key(name string) Writer {
	if w[len(w)-1] != '{' {
		w = append(w, ',')
	}
	return append(AppendString(w, name), ':')
}

// String adds a string.
func (w Writer) String(name, value string) Writer {
	if value == "" {
		return w
	}
	return AppendString(w.Name(name), value)
}

// Raw adds a value that is JSON already.
func (w Writer) Raw(name string, value []byte) Writer {
	if len(value) == 0 {
		return w
	}
	return append(w.Name(name), value...)
}

// Int adds a number.
func (w Writer) Int(name string, value int) Writer {
	return strconv.AppendInt(w.Name(name), int64(value), 10)
}

// Bool adds true or false.
func (w Writer) Bool(name string, value bool) Writer { return strconv.AppendBool(w.Name(name), value) }

// Time adds a time, in UTC and to the millisecond.
func (w Writer) Time(name string, value time.Time) Writer {
	if value.IsZero() {
		return w
	}
	return value.UTC().AppendFormat(w.Name(name), `"2006-01-02T15:04:05.000Z"`)
}

// Cursor adds the cursor of a position in the target's history.
func (w Writer) Cursor(name string, target model.Target, at model.Position) Writer {
	return append(target.AppendCursor(append(w.Name(name), '"'), at), '"')
}

// End closes the object.
func (w Writer) End() []byte { return append(w, '}') }

// AppendArray appends a JSON array of items, each rendered by appendItem.
func AppendArray[T any](dst []byte, items []T, appendItem func(T, []byte) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(item, dst)
	}
	return append(dst, ']')
}

// AppendString appends text, which must be valid UTF-8, as a JSON string. Unlike encoding/json it
// leaves <, > and & as they are, since their escapes are six times as long.
func AppendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = append(dst, text[start:i]...), i+1
		if short := strings.IndexByte("\"\\\n\r\t", c); short >= 0 {
			dst = append(dst, '\\', `"\nrt`[short])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(append(dst, text[start:]...), '"')
}
