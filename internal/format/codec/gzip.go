package codec

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/thump/thump/internal/model"
)

// plainLabel is what libraries give as the encoding of a body that is not compressed.
var plainLabel = regexp.MustCompile(`^(?:identity|utf-?8|(?:us-)?ascii|binary|none)$`)

func isGzip(body []byte) bool { return bytes.HasPrefix(body, []byte{0x1f, 0x8b}) }

// Inflater returns a reader of what a body inflates to, or nil if the body is to be read as it is.
// encoding is HTTP's Content-Encoding, or AMQP's property. All errors are refusals.
//
// JSON is read whatever its label: publishers put a charset there, and proxies that inflate leave the header.
func Inflater(encoding string, body []byte) (io.Reader, error) {
	if encoding == "" || len(body) == 0 {
		return nil, nil
	}
	gzipped, other := false, ""
	// Spring AMQP writes "gzip:UTF-8".
	for _, label := range strings.FieldsFunc(strings.ToLower(encoding), func(r rune) bool { return strings.ContainsRune(",: \t", r) }) {
		if label == "gzip" || label == "x-gzip" {
			gzipped = true
		} else if !plainLabel.MatchString(label) {
			other = label
		}
	}
	if !gzipped && other == "" {
		return nil, nil
	}
	if gzipped && other == "" && isGzip(body) {
		reader, err := gzip.NewReader(bytes.NewReader(body))
		return inflater{reader}, refuseGzip(err)
	}
	switch _, err := checkJSON(body); {
	case err == nil:
		return nil, nil
	case other != "":
		return nil, model.Invalid.Errorf("the content encoding %q is not supported; send JSON in UTF-8, as it is or with gzip", model.Excerpt(other))
	default:
		return nil, model.Invalid.Errorf("the content encoding is gzip, and the body is neither gzip nor JSON: %v", err)
	}
}

// Inflate reads all of an [Inflater], or stops once it has more than limit bytes.
func Inflate(encoding string, body []byte, limit int) ([]byte, error) {
	reader, err := Inflater(encoding, body)
	if reader == nil || err != nil {
		return body, err
	}
	inflated, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(inflated) > limit {
		return nil, model.TooLarge.Errorf("the body inflates to over %d bytes, which is the limit", limit)
	}
	return inflated, err
}

type inflater struct{ gzip *gzip.Reader }

func (i inflater) Read(p []byte) (int, error) {
	n, err := i.gzip.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, refuseGzip(err)
}

func refuseGzip(err error) error {
	if err == nil {
		return nil
	}
	return model.Invalid.Errorf("the compressed body is damaged or cut short: %v", err)
}
