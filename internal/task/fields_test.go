package task

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// fill gives every field a value, so that one which the lists lack is missed.
func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(noon.Add(123456789)))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.ValueOf([]time.Duration{1, time.Hour}))
	case v.Kind() == reflect.String:
		v.SetString("\"}, <é\\\n\x01\u2028😀")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanUint():
		v.SetUint(math.MaxUint64)
	default:
		v.SetInt(-7)
	}
}

func TestTheListsOfFieldsAgreeWithEncodingJSON(t *testing.T) {
	var whole, byTags, byList message
	fill(reflect.ValueOf(&whole).Elem())
	if err := json.Unmarshal(codec.AppendFields(nil, whole.fields), &byTags); err != nil || !reflect.DeepEqual(byTags, whole) {
		t.Errorf("written by the list: got %+v, %v", byTags.Task, err)
	}
	encoded, _ := json.Marshal(whole)
	text := string(encoded)
	if !codec.ReadFields(text, byList.fields) || !reflect.DeepEqual(byList, whole) {
		t.Errorf("read by the list: got %+v", byList.Task)
	}

	others := []string{strings.Replace(text, `"held"`, `"newer":1,"held"`, 1), text + "x"}
	for end := range len(text) {
		others = append(others, text[:end])
	}
	for _, other := range others {
		if codec.ReadFields(other, new(message).fields) {
			t.Errorf("read %s", other)
		}
	}
}

func TestAMessageOfFormatOneIsAtMostTwiceItsData(t *testing.T) {
	for _, data := range []string{"<>", "\"\n", "\u2028"} {
		r := &record{Task: model.Task{Data: strings.Repeat(data, 1000)}}
		if size := len(message{Format: 1, Task: r}.encode()); size > 2*len(r.Data)+100 {
			t.Errorf("%d bytes of %q are a message of %d", len(r.Data), data, size)
		}
	}
}
