package store

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// storedJSON keeps the conventions of encoding/json, in which the stored formats are defined, with
// the speed of its successor. Unlike it, it leaves <, > and & unescaped.
var storedJSON = json.JoinOptions(
	jsonv1.FormatDurationAsNano(true), jsonv1.OmitEmptyWithLegacySemantics(true), json.FormatNilSliceAsNull(true),
	json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

var exactJSON = json.JoinOptions(storedJSON, json.RejectUnknownMembers(true))

// Marshal returns the JSON of a value as a record would hold it. The value must be plain data.
func Marshal(value any) []byte {
	text, err := json.Marshal(value, storedJSON)
	if err != nil {
		panic(err)
	}
	return text
}

// Unmarshal reads what Marshal wrote, and skips the fields that value does not have.
func Unmarshal(text []byte, value any) error { return json.Unmarshal(text, value, storedJSON) }

// unknownFields is what a newer release has stored in a record, and this one has no field for.
// Nil is nothing.
type unknownFields map[string]unknownField

// An unknownField has a value, or is a known object with unknown fields inside.
type unknownField struct {
	value  jsontext.Value
	inside unknownFields
}

// findUnknown returns what a stored object has and the same object, decoded and encoded again, lacks.
func findUnknown(stored, known []byte) unknownFields {
	unknown, knownFields := unknownFields{}, fieldsOf(known)
	for name, value := range fieldsOf(stored) {
		if knownValue, ok := knownFields[name]; !ok {
			unknown[name] = unknownField{value: value}
		} else if inside := findUnknown(value, knownValue); len(inside) > 0 {
			unknown[name] = unknownField{inside: inside}
		}
	}
	return unknown
}

// addTo returns the object with the unknown fields. Those inside an object that has gone are left out.
func (unknown unknownFields) addTo(object []byte) []byte {
	if len(unknown) == 0 {
		return object
	}
	fields := fieldsOf(object)
	if fields == nil {
		return object
	}
	for name, field := range unknown {
		if value, ok := fields[name]; ok {
			fields[name] = field.inside.addTo(value)
		} else if field.value != nil {
			fields[name] = field.value
		}
	}
	return Marshal(fields)
}

// fieldsOf returns nil for JSON that is no object.
func fieldsOf(text []byte) (fields map[string]jsontext.Value) {
	_ = Unmarshal(text, &fields)
	return fields
}
