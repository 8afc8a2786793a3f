package mq

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
)

// A frame is a type (1 byte), a channel (2), the payload's size (4), the payload and an end marker (1).
const (
	framePrefix        = 7
	frameSizeAt        = 3
	frameMethod        = 1
	frameContentHeader = 2
	minFrameMax        = 4096 // every peer must take a frame of this size
)

// A frameFilter sits between the library and the socket, above TLS. The library
// drops the connection at a content header that it cannot decode, and RabbitMQ
// then delivers that message again, to every process and for ever. So each
// content header is rewritten on its way in; other frames pass as they are.
type frameFilter struct {
	net.Conn

	// Only Read uses these.
	in        *bufio.Reader
	unchanged int64  // bytes of the current frame that are still to pass
	rewritten []byte // what is unread of the current frame, in buffer
	buffer    [minFrameMax]byte

	writes int // the library writes under a lock
}

func newFrameFilter(conn net.Conn) *frameFilter {
	return &frameFilter{Conn: conn, in: bufio.NewReaderSize(conn, 16<<10)}
}

func (f *frameFilter) Read(p []byte) (int, error) {
	if f.unchanged == 0 && len(f.rewritten) == 0 {
		if err := f.nextFrame(); err != nil {
			return 0, err
		}
	}
	if len(f.rewritten) > 0 {
		n := copy(p, f.rewritten)
		f.rewritten = f.rewritten[n:]
		return n, nil
	}
	n, err := f.in.Read(p[:min(int64(len(p)), f.unchanged)])
	f.unchanged -= int64(n)
	return n, err
}

func (f *frameFilter) nextFrame() error {
	prefix, err := f.in.Peek(framePrefix)
	if err != nil {
		return err
	}
	length := framePrefix + int64(binary.BigEndian.Uint32(prefix[frameSizeAt:])) + 1
	if prefix[0] != frameContentHeader {
		f.unchanged = length
		return nil
	}
	frame, err := f.take(length)
	if err != nil {
		return err
	}
	end := len(frame) - 1
	out := append(f.buffer[:0], frame[:framePrefix]...)
	out = appendContentHeader(out, frame[framePrefix:end], minFrameMax-framePrefix-1)
	putSize(out[frameSizeAt:])
	out = append(out, frame[end])
	f.rewritten = out
	return nil
}

// take reads n bytes, which are valid until the next read. RabbitMQ's frame_max bounds n.
func (f *frameFilter) take(n int64) ([]byte, error) {
	if n > int64(f.in.Size()) {
		var large bytes.Buffer
		_, err := io.CopyN(&large, f.in, n)
		return large.Bytes(), err
	}
	data, err := f.in.Peek(int(n))
	_, _ = f.in.Discard(len(data))
	return data, err
}

// putSize sets the first four bytes of field to the length of the rest.
func putSize(field []byte) { binary.BigEndian.PutUint32(field, uint32(len(field)-4)) }

// Write changes only connection.start-ok, which follows the protocol header.
func (f *frameFilter) Write(p []byte) (int, error) {
	f.writes++
	if f.writes != 2 {
		return f.Conn.Write(p)
	}
	if _, err := f.Conn.Write(askForLoginErrors(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// askForLoginErrors adds a capability to connection.start-ok that the library
// gives no way to set. Without it RabbitMQ refuses a login by closing the
// socket, which looks the same as a cut link.
func askForLoginErrors(startOK []byte) []byte {
	const (
		propertiesSizeAt = framePrefix + 4 // after the class and the method
		capabilities     = "\x0ccapabilitiesF"
		capability       = "\x1cauthentication_failure_closet\x01"
	)
	i := bytes.Index(startOK, []byte(capabilities))
	if i < 0 || startOK[0] != frameMethod {
		return startOK
	}
	capabilitiesSizeAt := i + len(capabilities)
	out := slices.Concat(startOK[:capabilitiesSizeAt+4], []byte(capability), startOK[capabilitiesSizeAt+4:])
	for _, at := range []int{frameSizeAt, propertiesSizeAt, capabilitiesSizeAt} {
		binary.BigEndian.PutUint32(out[at:], binary.BigEndian.Uint32(out[at:])+uint32(len(capability)))
	}
	return out
}

// A content header is a class (2 bytes), a weight (2), the body's size (8), one
// flag for each property (2), and the properties whose flags are set.
const flagsAt = 12

// An encoding is the size of a value in bytes, or one of these.
type encoding int

const (
	shortString encoding = -1 // one byte of size, then the bytes
	longString  encoding = -4 // four bytes of size, then the bytes
)

// propertyEncodings lists the properties in their order, which is that of the flags from the highest bit down.
var propertyEncodings = [...]encoding{
	shortString, shortString, // content_type, content_encoding
	longString, // headers
	1, 1,       // delivery_mode, priority
	shortString, shortString, shortString, shortString, // correlation_id, reply_to, expiration, message_id
	8,                                                  // timestamp
	shortString, shortString, shortString, shortString, // type, user_id, app_id, cluster_id
}

// fieldEncoding knows the types that RabbitMQ takes in a table or an array.
func fieldEncoding(kind byte) (e encoding, known bool) {
	switch kind {
	case 'V':
		return 0, true
	case 't', 'b', 'B':
		return 1, true
	case 's', 'u':
		return 2, true
	case 'I', 'i', 'f':
		return 4, true
	case 'D':
		return 5, true
	case 'l', 'L', 'd', 'T':
		return 8, true
	case 'S', 'x', 'A', 'F':
		return longString, true
	}
	return 0, false
}

// cut splits data after its first value, if that is whole.
func (e encoding) cut(data []byte) (value, rest []byte, ok bool) {
	size := int64(e)
	switch {
	case e == shortString && len(data) >= 1:
		size = 1 + int64(data[0])
	case e == longString && len(data) >= 4:
		size = 4 + int64(binary.BigEndian.Uint32(data))
	}
	if size < 0 || size > int64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

// appendContentHeader appends a copy of a content header that the library can
// decode, in at most limit bytes. It has all the properties, but of the headers
// only those that Thump reads. The limit must hold the other properties, which
// come to less than 3 KiB.
func appendContentHeader(out, header []byte, limit int) []byte {
	var fixed [flagsAt + 2]byte
	rest := header[copy(fixed[:], header):]
	given := binary.BigEndian.Uint16(fixed[flagsAt:])

	var values [len(propertyEncodings)][]byte
	var flags uint16
	room := limit - len(fixed) // for the headers
	for i, e := range propertyEncodings {
		flag := uint16(0x8000) >> i
		if given&flag == 0 {
			continue
		}
		var whole bool
		if values[i], rest, whole = e.cut(rest); !whole {
			break
		}
		flags |= flag
		if e != longString {
			room -= len(values[i])
		}
	}

	out = binary.BigEndian.AppendUint16(append(out, fixed[:flagsAt]...), flags)
	if flags == 0 {
		return out // as in every message that a Bus sends
	}
	for i, value := range values {
		if value != nil && propertyEncodings[i] == longString {
			out = appendContainer(out, 'F', value, room, isNeededHeader)
		} else {
			out = append(out, value...)
		}
	}
	return out
}

func isNeededHeader(name []byte) bool {
	return string(name) == "x-death" || string(name) == "x-delay" || bytes.HasPrefix(name, []byte("x-thump-"))
}

// appendContainer appends a copy of a table (F) or an array (A) in at most limit
// bytes, with those of its fields that fit and, if keep is given, that it wants.
// No field gets more than half the limit. So one cannot crowd out the rest, and
// nesting ends far short of the library's 32 levels.
func appendContainer(out []byte, kind byte, container []byte, limit int, keep func(name []byte) bool) []byte {
	start := len(out)
	out = append(out, 0, 0, 0, 0)
	for rest := container[4:]; len(rest) > 0; {
		f, ok := cutField(&rest, kind == 'F')
		if !ok {
			break
		}
		if keep == nil || keep(f.name[1:]) {
			out = f.appendTo(out, min(limit/2, limit-(len(out)-start)))
		}
	}
	putSize(out[start:])
	return out
}

// A field is an entry of a table or an array. Its name and value start with their sizes, if they have any.
type field struct {
	name  []byte // nil in an array
	kind  byte
	value []byte
}

// cutField takes the first field off data, if it is whole and of a known type.
func cutField(data *[]byte, named bool) (f field, ok bool) {
	rest := *data
	if named {
		f.name, rest, _ = shortString.cut(rest)
	}
	if len(rest) == 0 {
		return f, false
	}
	f.kind = rest[0]
	e, known := fieldEncoding(f.kind)
	f.value, *data, ok = e.cut(rest[1:])
	return f, ok && known
}

// appendTo appends the field in at most limit bytes, or nothing.
func (f field) appendTo(out []byte, limit int) []byte {
	room := limit - len(f.name) - 1
	if f.kind == 'L' {
		f.kind = 'l' // the same integer, under the only letter that the library knows
	}
	switch nested := f.kind == 'F' || f.kind == 'A'; {
	case nested && room >= 4:
		return appendContainer(append(append(out, f.name...), f.kind), f.kind, f.value, room, nil)
	case !nested && room >= len(f.value):
		return append(append(append(out, f.name...), f.kind), f.value...)
	default:
		return out
	}
}
