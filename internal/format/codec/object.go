package codec

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/thump/thump/internal/model"
)

// maxFields is more than any request or frame has. Listing all that a body can hold would take many times its size.
const maxFields = 100

// An Object is a JSON object being read field by field. A field that is absent or null reads as
// the zero value. The first fault sticks: read every field, then ask [Object.Err].
type Object struct {
	fields []field
	err    error
}

type field struct{ name, value []byte }

// ParseObject checks that text is one JSON object. The object refers to text.
func ParseObject(text []byte) *Object {
	value, err := checkJSON(text)
	if err != nil {
		return &Object{err: err}
	}
	return newObject(value)
}

func newObject(value []byte) *Object {
	if value[0] != '{' {
		return &Object{err: model.Invalid.Errorf("%s is not a JSON object; send {…}", model.Excerpt(value))}
	}
	o := &Object{fields: make([]field, 0, 4)}
	var name []byte
	for v := range values(value) {
		if name == nil {
			name = v
			continue
		}
		if len(o.fields) == maxFields {
			o.Failf("the object has over %d fields; your own belong inside data", maxFields)
			break
		}
		o.fields = append(o.fields, field{unquote(name), v})
		name = nil
	}
	return o
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is a valid JSON string
	return []byte(text)
}

// Err returns the first fault found.
func (o *Object) Err() error { return o.err }

// Check records err, unless it is nil or a fault came before it.
func (o *Object) Check(err error) {
	if o.err == nil {
		o.err = err
	}
}

// Failf records a fault of the sender's.
func (o *Object) Failf(format string, args ...any) { o.Check(model.Invalid.Errorf(format, args...)) }

// Only refuses fields other than these.
func (o *Object) Only(names ...string) {
	for _, f := range o.fields {
		if !slices.Contains(names, string(f.name)) {
			o.Failf("unknown field %q; the fields are %s", model.Excerpt(f.name), strings.Join(names, ", "))
			return
		}
	}
}

// Raw returns a field's JSON as it was sent, even null, or nil if the field is absent.
func (o *Object) Raw(name string) (value []byte) {
	for _, f := range o.fields {
		if string(f.name) != name {
			continue
		}
		if value != nil {
			o.Failf("%s is given twice; keep one", name)
			break
		}
		value = f.value
	}
	return value
}

// Value returns a field's JSON as it was sent, or nil if the field is absent or null.
func (o *Object) Value(name string) []byte {
	if value := o.Raw(name); string(value) != "null" {
		return value
	}
	return nil
}

// Has reports whether a field is there and not null.
func (o *Object) Has(name string) bool { return o.Value(name) != nil }

// Require refuses an object that lacks the field.
func (o *Object) Require(name string) {
	if !o.Has(name) {
		o.Failf("%s is required", name)
	}
}

// String reads a string.
func (o *Object) String(name string) string {
	value := o.Value(name)
	if value == nil {
		return ""
	}
	if value[0] != '"' {
		o.Failf("%s must be a string in double quotes, not %s", name, model.Excerpt(value))
		return ""
	}
	return string(unquote(value))
}

// Name reads a string that must pass [model.CheckName].
func (o *Object) Name(name string) string {
	value := o.Value(name)
	if value == nil {
		return ""
	}
	text := o.String(name)
	// Decoding turns half a surrogate pair into U+FFFD, which would make different names one.
	if n := strings.Count(text, string(utf8.RuneError)); n > 0 &&
		n > bytes.Count(value, []byte(string(utf8.RuneError)))+bytes.Count(bytes.ToLower(value), []byte(`\ufffd`)) {
		o.Failf("%s has half of a surrogate pair, which is not valid UTF-8", name)
	}
	o.Check(model.CheckName(name, text))
	return text
}

// Key reads a name that may also be written as an integer of any size, as database keys are.
func (o *Object) Key(name string) string {
	value := o.Value(name)
	if value == nil || value[0] == '"' {
		return o.Name(name)
	}
	// pandas and Gson write 42 as 42.0. With more digits than these, a float may have been rounded.
	if whole, isFloat := bytes.CutSuffix(value, []byte(".0")); isFloat && len(whole) <= 15 {
		value = whole
	}
	if len(bytes.Trim(value, "-0123456789")) > 0 {
		o.Failf("%s must be a string or an integer, not %s", name, model.Excerpt(value))
	}
	o.Check(model.CheckName(name, string(value)))
	return string(value)
}

// Bool reads true or false.
func (o *Object) Bool(name string) bool {
	value := o.Value(name)
	if value != nil && value[0] != 't' && value[0] != 'f' {
		o.Failf("%s must be true or false, without quotes, not %s", name, model.Excerpt(value))
	}
	return string(value) == "true"
}

// Int reads a whole number from 0 to most. It may be in quotes, as database drivers and forms give it.
func (o *Object) Int(name string, most int) int {
	value := o.Value(name)
	if value == nil {
		return 0
	}
	n, err := strconv.ParseFloat(string(bytes.Trim(value, `"`)), 64)
	if err != nil || n < 0 || n > float64(most) || n != float64(int(n)) {
		o.Failf("%s must be a whole number from 0 to %d, not %s", name, most, model.Excerpt(value))
		return 0
	}
	return int(n)
}
