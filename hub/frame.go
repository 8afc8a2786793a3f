package hub

import (
	"bufio"
	"encoding/binary"
	"io"
	"iter"
	"math"
	"strings"
	"unicode/utf8"
)

// The first byte of a frame (RFC 6455, section 5.2).
const (
	finalBit     = 0x80
	deflateBit   = 0x40
	reservedBits = 0x30
	controlBit   = 0x08
	opcodeBits   = 0x0f

	opContinuation, opText, opBinary = 0, 1, 2

	textFrame  = finalBit | opText
	closeFrame = finalBit | 8
	pingFrame  = finalBit | 9
	pongFrame  = finalBit | 10
)

// Close codes (section 7.4), and one of our own.
const (
	closeGoingAway     = 1001
	closeProtocolError = 1002
	closeNotText       = 1003
	closeNoStatus      = 1005
	closeLost          = 1006
	closeBadPayload    = 1007
	closeTooLarge      = 1009
	closeTooSlow       = 4008
)

const (
	maskBit    = 0x80
	maxHeader  = 10 // of a server's frame
	maxControl = 125
)

func appendFrame(frames []byte, kind byte, payload []byte) []byte {
	switch size := len(payload); {
	case size < 126:
		frames = append(frames, kind, byte(size))
	case size <= math.MaxUint16:
		frames = binary.BigEndian.AppendUint16(append(frames, kind, 126), uint16(size))
	default:
		frames = binary.BigEndian.AppendUint64(append(frames, kind, 127), uint64(size))
	}
	return append(frames, payload...)
}

// cutFrame undoes appendFrame for the first of frames.
func cutFrame(frames []byte) (payload, rest []byte) {
	size, body := uint64(frames[1]), frames[2:]
	switch size {
	case 126:
		size, body = uint64(binary.BigEndian.Uint16(body)), body[2:]
	case 127:
		size, body = binary.BigEndian.Uint64(body), body[8:]
	}
	return body[:size], body[size:]
}

// payloads yields the payload of each of frames.
func payloads(frames []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(frames) > 0 {
			var payload []byte
			if payload, frames = cutFrame(frames); !yield(payload) {
				return
			}
		}
	}
}

// A header is that of a client's frame.
type header struct {
	first byte
	size  uint64
	mask  [4]byte
}

func (h header) opcode() byte    { return h.first & opcodeBits }
func (h header) has(b byte) bool { return h.first&b != 0 }

// readHeader returns a *closeError as its error if the client broke the protocol.
func readHeader(r *bufio.Reader) (h header, err error) {
	start, err := r.Peek(2)
	if err != nil {
		return h, err
	}
	if start[1]&maskBit == 0 {
		return h, &closeError{closeProtocolError, "a client's frame must have the MASK bit"}
	}
	h.first, h.size = start[0], uint64(start[1]&^maskBit)
	sizeBytes := 0
	switch h.size {
	case 126:
		h.size, sizeBytes = 0, 2
	case 127:
		h.size, sizeBytes = 0, 8
	}
	whole, err := r.Peek(2 + sizeBytes + len(h.mask))
	if err != nil {
		return h, err
	}
	for _, b := range whole[2:][:sizeBytes] {
		h.size = h.size<<8 | uint64(b)
	}
	h.mask = [4]byte(whole[2+sizeBytes:])
	_, err = r.Discard(len(whole))
	return h, err
}

// fault says which rule the frame breaks, if any.
func (h header) fault(inMessage, mayDeflate bool) string {
	switch control := h.has(controlBit); {
	case h.has(reservedBits), h.has(deflateBit) && (!mayDeflate || control || h.opcode() == opContinuation):
		return "a frame has a reserved bit"
	case h.opcode()&^controlBit > opBinary:
		return "a frame has an unknown opcode"
	case control && (!h.has(finalBit) || h.size > maxControl):
		return "a control frame must be whole, and at most 125 bytes"
	case !control && inMessage != (h.opcode() == opContinuation):
		return "a message's fragments are out of order"
	}
	return ""
}

// appendPayload reads and unmasks the frame's payload. It grows dst only as the bytes arrive.
func (h header) appendPayload(dst []byte, r *bufio.Reader) ([]byte, error) {
	start := len(dst)
	for left := int(h.size); left > 0; {
		piece, err := r.Peek(min(left, r.Size()))
		if err != nil {
			return dst, io.ErrUnexpectedEOF
		}
		dst, left = append(dst, piece...), left-len(piece)
		_, _ = r.Discard(len(piece))
	}
	for i := range dst[start:] {
		dst[start+i] ^= h.mask[i%4]
	}
	return dst, nil
}

func closePayload(code int, reason string) []byte {
	if code == closeNoStatus {
		return nil
	}
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxControl-2)], "")
	return append(binary.BigEndian.AppendUint16(nil, uint16(code)), reason...)
}

// parseClose returns nil for a payload that no client may send.
func parseClose(payload []byte) *closeError {
	if len(payload) == 0 {
		return &closeError{code: closeNoStatus}
	}
	if len(payload) < 2 || !utf8.Valid(payload[2:]) {
		return nil
	}
	code := int(binary.BigEndian.Uint16(payload))
	if code >= 1000 && code <= 1003 || code >= 1007 && code <= 1014 || code >= 3000 && code <= 4999 {
		return &closeError{code, string(payload[2:])}
	}
	return nil
}
