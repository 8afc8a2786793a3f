package codec

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/thump/thump/internal/model"
)

func TestStoredMessagesReadAndUnknownFieldsAreSkipped(t *testing.T) {
	for stored, want := range map[string]model.Message{
		`"id":"x","data":1}`:                                 {ID: "x", Data: []byte(`1`)},
		`"id":"a\"b","event":"e","data":{"data":"}"}}`:       {ID: `a"b`, Event: "e", Data: []byte(`{"data":"}"}`)},
		`"id":"x","later":{"data":[1]},"n":2,"data":"text"}`: {ID: "x", Data: []byte(`"text"`)},
	} {
		if got, err := ParseStored([]byte(stored)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", stored, got, err)
		}
	}
	for _, damaged := range []string{``, `}`, `"id":"x"}`, `"id":"x`, `"id":"x\}`, `"id":"x","data":}`, `"id":"x","data":1`} {
		if got, err := ParseStored([]byte(damaged)); err == nil {
			t.Errorf("%s reads as %+v", damaged, got)
		}
	}
}

func FuzzParseStored(f *testing.F) {
	f.Add([]byte(`"id":"x","event":"\u0065","data":1}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if m, err := ParseStored(stored); err == nil && !bytes.HasSuffix(stored, append(m.Data, '}')) {
			t.Fatalf("%q has the data %q", stored, m.Data)
		}
	})
}
