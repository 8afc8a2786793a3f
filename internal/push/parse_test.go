package push

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var parser = Parser{MaxData: 100}

func TestDataKeepsItsBytes(t *testing.T) {
	for _, data := range []string{`18446744073709551615`, `"<b>&amp;中文\u2028"`, `{ "z":1.50, "a" : [1e3,null] }`, `null`, `"}\"{,"`, `[]`} {
		pushes, _, err := parser.Pushes([]byte("\uFEFF\r\n{\"data\" : " + data + " ,\"channel\":\"a\"}\r\n"))
		if err != nil || string(pushes[0].Data) != data {
			t.Fatalf("%s: got %+v, %v", data, pushes, err)
		}
		if frame := pushes[0].Target.AppendFrame(nil, Entry{Body: pushes[0].Body()}); !bytes.HasSuffix(frame, []byte(`"data":`+data+`}`)) || !json.Valid(frame) {
			t.Errorf("%s: the frame is %s", data, frame)
		}
	}
}

func TestAnIntegerIsTheSameUserAsItsDigits(t *testing.T) {
	pushes, isBatch, err := parser.Pushes([]byte(`[{"user":9007199254740993,"data":1},{"user":"9007199254740993","channel":null,"all":false,"data":1}]`))
	if err != nil || !isBatch || pushes[0].Target != User("9007199254740993") || pushes[1].Target != pushes[0].Target {
		t.Fatalf("got %+v, %v", pushes, err)
	}
}

func TestTheDefaultIDIsDistinctInABatch(t *testing.T) {
	pushes, _, err := Parser{MaxData: 9, DefaultID: "m"}.Pushes([]byte(`[{"all":true,"data":1},{"all":true,"data":1,"id":"own"},{"all":true,"data":1}]`))
	if err != nil || pushes[0].Key != "m:0" || pushes[1].Key != "own" || pushes[2].Key != "m:2" {
		t.Fatalf("got %+v, %v", pushes, err)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	pushes := func(body []byte) error { _, _, err := parser.Pushes(body); return err }
	orders := func(body []byte) error { _, _, err := parser.Orders(body); return err }
	for _, c := range []struct {
		parse func([]byte) error
		body  string
		code  Code
		says  string
	}{
		{pushes, ``, Invalid, "empty"},
		{pushes, "{\n\"channel\":\"a\",\n}", Invalid, "line 3"},
		{pushes, `"text"`, Invalid, "not a JSON object"},
		{pushes, "{\"channel\":\"a\",\"data\":\"\xff\"}", Invalid, "UTF-8"},
		{pushes, `{"channel":"a"}`, Invalid, "data is required"},
		{pushes, `{"data":1}`, Invalid, "exactly one target"},
		{pushes, `{"channel":"a","user":1,"data":1}`, Invalid, "exactly one target"},
		{pushes, `{"Channel":"a","data":1}`, Invalid, `unknown field "Channel"`},
		{pushes, `{"channel":"a","channel":"b","data":1}`, Invalid, "channel is given twice"},
		{pushes, `{"channel":"@all","data":1}`, Invalid, `starts with "@"`},
		{pushes, `{"channel":"a:*","data":1}`, Invalid, "patterns"},
		{pushes, `{"channel":"a\n","data":1}`, Invalid, "control character"},
		{pushes, `{"channel":"\ud800","data":1}`, Invalid, "surrogate"},
		{pushes, `{"channel":"` + strings.Repeat("é", 128) + `","data":1}`, Invalid, "the limit is 255"},
		{pushes, `{"user":1.5,"data":1}`, Invalid, "string or an integer"},
		{pushes, `{"all":"true","data":1}`, Invalid, "true or false"},
		{pushes, `{"all":true,"data":"` + strings.Repeat("x", 99) + `"}`, TooLarge, "--max-data"},
		{pushes, `[{"all":true,"data":1},{"all":true}]`, Invalid, "item [1]: data"},
		{pushes, `[` + strings.Repeat(`{"all":true,"data":1},`, MaxBatch) + `1]`, TooLarge, "1000 items"},
		{orders, `{"user":1,"data":1,"delay":-1}`, Invalid, "delay \"-1\" is negative"},
		{orders, `{"user":1,"data":1,"delay":"5 mins"}`, Invalid, `write "90s"`},
		{orders, `{"user":1,"data":1,"delay":"400d"}`, Invalid, "more than a year"},
		{orders, `{"user":1,"data":1,"delay":1e30}`, Invalid, "too long"},
		{orders, `{"user":1,"data":1,"delay":1,"at":"2020-01-01T00:00:00Z"}`, Invalid, "keep one"},
		{orders, `{"user":1,"data":1,"at":"2020-01-01T00:00:00"}`, Invalid, "offset"},
		{orders, `{"user":1,"data":1,"priority":12}`, Invalid, "priority must be a whole number from 0 to 9"},
		{orders, `{"user":1,"data":1,"max_retries":101}`, Invalid, "max_retries"},
		{orders, `{"user":1,"data":1,"replace":true}`, Invalid, "replace needs the id"},
		{orders, `{"channel":"a","data":1,"ack":true}`, Invalid, "ack is only for"},
		{orders, `{"user":1,"data":1,"volatile":true}`, Invalid, `unknown field "volatile"`},
	} {
		if err := c.parse([]byte(c.body)); err == nil || CodeOf(err) != c.code || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.80s: got %v, want %s with %q", c.body, err, c.code, c.says)
		}
	}
}

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "0.25": 250 * time.Millisecond, "1e3": 1000 * time.Second, "90s": 90 * time.Second,
		"1h30m": 90 * time.Minute, "7d": 7 * Day, "1.5d12h": 2 * Day, "0": 0, "250ms": 250 * time.Millisecond,
	} {
		if got, err := ParseDuration(" " + text + " "); err != nil || got != want {
			t.Errorf("%q: got %v, %v, want %v", text, got, err, want)
		}
	}
}

func TestTimesAsProgramsWriteThem(t *testing.T) {
	for _, at := range []string{"2020-01-31T08:00:00Z", "2020-01-31t08:00:00.000z", "2020-01-31 09:00:00+01:00", "2020-01-31T09:00:00+0100"} {
		orders, _, err := parser.Orders([]byte(`{"user":1,"data":1,"at":"` + at + `"}`))
		if err != nil || !orders[0].At.Equal(time.Date(2020, 1, 31, 8, 0, 0, 0, time.UTC)) {
			t.Errorf("%s: got %+v, %v", at, orders, err)
		}
	}
}

// The splitter must see what encoding/json sees, and whatever is accepted must make a valid frame.
func FuzzPushes(f *testing.F) {
	f.Add([]byte(`{"channel":"a\u0062","event":"\"","data":{"x":["]",1]}}`))
	f.Add([]byte(`[{"user":-1,"id":7,"data":null},{"all":true,"volatile":true,"data":"\\"}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		pushes, isBatch, err := Parser{MaxData: MaxBody}.Pushes(body)
		if err != nil {
			return
		}
		body = bytes.TrimPrefix(body, []byte("\uFEFF"))
		if !isBatch {
			body = []byte("[" + string(body) + "]")
		}
		var want []map[string]json.RawMessage
		if err := json.Unmarshal(body, &want); err != nil || len(want) != len(pushes) {
			t.Fatalf("%d pushes; encoding/json sees %d, %v", len(pushes), len(want), err)
		}
		for i, p := range pushes {
			frame := p.Target.AppendFrame(nil, Entry{Position: Position{Seq: 1}, Body: p.Body()})
			if !bytes.Equal(p.Data, want[i]["data"]) || !json.Valid(frame) || !utf8.Valid(frame) {
				t.Fatalf("data %s became the frame %s", want[i]["data"], frame)
			}
		}
	})
}

func FuzzOrders(f *testing.F) {
	f.Add([]byte(`{"user":1,"data":1,"delay":"1d2h","priority":9,"hold":3.5}`))
	f.Add([]byte(`[{"channel":"a","data":1,"at":"2020-01-01 00:00:00+01:00","id":"x","replace":true}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		orders, _, err := parser.Orders(body)
		if err != nil {
			return
		}
		for _, o := range orders {
			if o.Delay != nil && (*o.Delay < 0 || *o.Delay > MaxDelay) || o.Hold < 0 || o.Hold > MaxDelay ||
				o.Priority != nil && (*o.Priority < 0 || *o.Priority > MaxPriority) {
				t.Fatalf("accepted %+v", o)
			}
		}
	})
}
