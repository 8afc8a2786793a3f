package codec

import (
	"strconv"
	"strings"
	"time"
)

// Fields writes or reads a stored object from one list of its fields, several times as fast as
// encoding/json, whose text it shares. Zero values are left out. It reads only what it would write:
// use encoding/json for anything else.
type Fields struct {
	out     Writer
	in      string
	reading bool
	failed  bool
}

// AppendFields appends the object whose fields list names.
func AppendFields(dst []byte, list func(*Fields)) []byte {
	f := Fields{out: Write(dst)}
	list(&f)
	return f.out.End()
}

// ReadFields reports whether text is an object with those fields, or some of them, in their order.
// The strings that it reads are parts of text.
func ReadFields(text string, list func(*Fields)) bool {
	f := Fields{in: text, reading: true}
	f.readObject(list)
	return !f.failed && strings.TrimSpace(f.in) == ""
}

func (f *Fields) readObject(list func(*Fields)) {
	f.expect("{")
	list(f)
	f.expect("}")
}

func (f *Fields) skip(prefix string) (found bool) {
	f.in, found = strings.CutPrefix(f.in, prefix)
	return found
}

func (f *Fields) expect(prefix string) { f.failed = !f.skip(prefix) || f.failed }

func (f *Fields) check(err error) { f.failed = f.failed || err != nil }

// has writes or reads a field's name, and reports whether its value follows.
func (f *Fields) has(name string, zero bool) bool {
	if !f.reading {
		if !zero {
			f.out = f.out.Name(name)
		}
		return !zero
	}
	before := f.in
	f.skip(",")
	if f.skip(`"`) && f.skip(name) && f.skip(`":`) {
		return true
	}
	f.in = before
	return false
}

func (f *Fields) readString() string {
	quoted, err := strconv.QuotedPrefix(f.in)
	f.check(err)
	f.in = f.in[len(quoted):]
	text, err := strconv.Unquote(quoted) // JSON's other escapes fail
	f.check(err)
	return text
}

func (f *Fields) readNumber() (digits string) {
	end := max(strings.IndexAny(f.in, ",]}"), 0)
	digits, f.in = f.in[:end], f.in[end:]
	return digits
}

func (f *Fields) readInt() int64 {
	n, err := strconv.ParseInt(f.readNumber(), 10, 64)
	f.check(err)
	return n
}

// String lists a string.
func (f *Fields) String(name string, value *string) {
	switch {
	case !f.has(name, *value == ""):
	case f.reading:
		*value = f.readString()
	default:
		f.out = AppendString(f.out, *value)
	}
}

// Bool lists true or false.
func (f *Fields) Bool(name string, value *bool) {
	switch {
	case !f.has(name, !*value):
	case f.reading:
		f.expect("true")
		*value = true
	default:
		f.out = append(f.out, "true"...)
	}
}

// Time lists a time, to the nanosecond.
func (f *Fields) Time(name string, value *time.Time) {
	switch {
	case !f.has(name, value.IsZero()):
	case f.reading:
		var err error
		*value, err = time.Parse(time.RFC3339Nano, f.readString())
		f.check(err)
	default:
		f.out = append(value.AppendFormat(append(f.out, '"'), time.RFC3339Nano), '"')
	}
}

// Uint lists a number that may be too large for IntField.
func (f *Fields) Uint(name string, value *uint64) {
	switch {
	case !f.has(name, *value == 0):
	case f.reading:
		var err error
		*value, err = strconv.ParseUint(f.readNumber(), 10, 64)
		f.check(err)
	default:
		f.out = strconv.AppendUint(f.out, *value, 10)
	}
}

// IntField lists a whole number.
func IntField[T ~int | ~int64](f *Fields, name string, value *T) {
	switch {
	case !f.has(name, *value == 0):
	case f.reading:
		*value = T(f.readInt())
	default:
		f.out = strconv.AppendInt(f.out, int64(*value), 10)
	}
}

// Durations lists an array of nanoseconds.
func (f *Fields) Durations(name string, values *[]time.Duration) {
	switch {
	case !f.has(name, len(*values) == 0):
	case f.reading:
		f.expect("[")
		for more := true; more && !f.failed; more = f.skip(",") {
			*values = append(*values, time.Duration(f.readInt()))
		}
		f.expect("]")
	default:
		f.out = AppendArray(f.out, *values, func(d time.Duration, dst []byte) []byte { return strconv.AppendInt(dst, int64(d), 10) })
	}
}

// ObjectField lists an object, which may be nil.
func ObjectField[T any](f *Fields, name string, value **T, list func(*T, *Fields)) {
	switch {
	case !f.has(name, *value == nil):
	case f.reading:
		*value = new(T)
		f.readObject(func(f *Fields) { list(*value, f) })
	default:
		f.out = Write(f.out)
		list(*value, f)
		f.out = f.out.End()
	}
}
