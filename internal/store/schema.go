package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/thump/thump/internal/format/codec"
)

// A Schema describes a table. A record is stored as JSON behind an etag, whose first byte is the
// record's version.
//
// A new field needs no new version if a release that merely keeps it does no harm. It needs one if
// such a release would act wrongly on the record.
type Schema[T any] struct {
	Name string
	// Indexes says which indexes a record is in. It must depend on nothing else, since it is also
	// asked what to remove.
	Indexes func(id string, value *T) []IndexEntry
	// Fields, which may be nil, speeds up a table that is written by the thousand.
	Fields func(*T, *codec.Fields)
	// Version, from 1 to 9, is what this release writes, and the newest that it reads. Zero stands for 1.
	Version int
	// Upgrade turns a record of an older version into one of Version, and returns the index entries
	// that it had before. It must depend on nothing but the record. Readers see the result at once,
	// and the next [Table.Update] of the record stores it, even one that changes nothing.
	Upgrade func(id string, value *T) (was []IndexEntry)
	// Versions is the range that this release reads, oldest first. Nil stands for version 1 alone.
	Versions []Version
	// VersionOf returns the oldest version that can hold a record. Nil stands for the oldest of all.
	VersionOf func(value *T) Version
	// Substitute returns what stands in for a record that cannot be read, for a table in which
	// no record would be the unsafe guess. It may be nil.
	Substitute func(now time.Time) T
}

// A Version is one version of a table's records.
type Version struct {
	Number int // from 1 to 9
	// Format is the oldest format of the store in which the version may be written.
	Format int
}

// FirstVersion is where every table starts.
var FirstVersion = Version{Number: 1, Format: 1}

// NewInFormat2 is the versions of a table that no store of format 1 has.
var NewInFormat2 = []Version{{Number: 1, Format: 2}}

func (s *Schema[T]) key(id string) string { return s.Name + ":" + id }

// decode returns nil for an empty text. exact is false if the text has fields that T does not.
func (s *Schema[T]) decode(id, stored string) (value *T, exact bool, err error) {
	if stored == "" {
		return nil, true, nil
	}
	if err := s.checkVersion(id, stored[0]); err != nil {
		return nil, false, err
	}
	text := stored[len(ETag(stored)):]
	if s.Fields != nil {
		value = new(T)
		if codec.ReadFields(text, func(f *codec.Fields) { s.Fields(value, f) }) {
			return value, true, nil
		}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	value = new(T)
	if decoder.Decode(value) == nil {
		return value, true, nil
	}
	value = new(T)
	if err := json.Unmarshal([]byte(text), value); err != nil {
		return nil, false, fmt.Errorf("the record %q is damaged: %w", s.key(id), err)
	}
	return value, false, nil
}

func (s *Schema[T]) checkVersion(id string, digit byte) error {
	oldest, newest := s.Versions[0].Number, s.Versions[len(s.Versions)-1].Number
	switch found := int(digit) - '0'; {
	case found < 1 || found > 9:
		return fmt.Errorf("the record %q is damaged: it does not start with a version", s.key(id))
	case found > newest:
		return fmt.Errorf("%w: %q has version %d, and this release reads only up to version %d; %w", ErrUnreadable, s.key(id), found, newest, ErrNewer)
	case found < oldest:
		return fmt.Errorf("%w: %q has version %d, and this release reads only from version %d on", ErrUnreadable, s.key(id), found, oldest)
	}
	return nil
}

// put returns the operation that stores a record, together with the unknown fields of the one before.
func (s *Schema[T]) put(id string, value *T, unknown unknownFields) Op {
	version := s.Versions[len(s.Versions)-1]
	if s.VersionOf != nil {
		version = s.VersionOf(value)
	}
	buffer := buffers.Get().(*[2 << 10]byte)
	defer buffers.Put(buffer)
	etag := ETag(strconv.Itoa(version.Number) + rand.Text())
	return Op{Kind: OpPut, Key: s.key(id), Value: etag + string(unknown.addTo(s.encode(buffer[:0], value))), format: version.Format}
}

// buffers hold most records while they are encoded.
var buffers = sync.Pool{New: func() any { return new([2 << 10]byte) }}

func (s *Schema[T]) encode(buffer []byte, value *T) []byte {
	if s.Fields == nil {
		return marshal(value)
	}
	return codec.AppendFields(buffer, func(f *codec.Fields) { s.Fields(value, f) })
}

// marshal leaves <, > and & as they are, since their escapes are six times as long.
func marshal(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // records are plain data
	}
	return text.Bytes()
}
