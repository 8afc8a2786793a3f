package codec

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/thump/thump/internal/model"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestContentEncodings(t *testing.T) {
	const body = `{"all":true,"data":1}`
	read := func(encoding, sent string) error {
		inflated, err := Inflate(encoding, []byte(sent), len(body))
		if err == nil {
			_, _, err = parser.Pushes(inflated)
		}
		return err
	}
	for sent, encodings := range map[string][]string{
		gzipped(body):                         {"gzip", "GZIP", "x-gzip", "gzip:UTF-8", "gzip, UTF-8", "identity,gzip"},
		gzipped(body[:5]) + gzipped(body[5:]): {"gzip"},
		body:                                  {"", "identity", "utf-8", "UTF8", "binary", "application/json", "gzip", "br"},
	} {
		for _, encoding := range encodings {
			if err := read(encoding, sent); err != nil {
				t.Errorf("%q: %v", encoding, err)
			}
		}
	}
	for _, c := range []struct {
		encoding, sent string
		code           model.Code
		says           string
	}{
		{"br", "\x8b\x0a\x80", model.Invalid, `"br" is not supported`},
		{"gzip, zstd", "\x28\xb5\x2f\xfd", model.Invalid, `"zstd" is not supported`},
		{"utf-8", "{", model.Invalid, "not valid JSON"},
		{"", gzipped(body), model.Invalid, "is compressed"},
		{"gzip", "x\x9c\x01", model.Invalid, "neither gzip nor JSON"},
		{"gzip", gzipped(body)[:5], model.Invalid, "cut short"},
		{"gzip", gzipped(body)[:len(gzipped(body))-2], model.Invalid, "cut short"},
		{"gzip", gzipped(body + " "), model.TooLarge, "inflates to over 21 bytes"},
	} {
		if err := read(c.encoding, c.sent); err == nil || model.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q as %q: got %v, want %q", c.sent, c.encoding, err, c.says)
		}
	}
}
