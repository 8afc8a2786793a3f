package bench

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"strings"
	"sync"
)

// maxInflated bounds what an inflater remembers, in bytes.
const maxInflated = 64 << 20

// An inflater caches what it has inflated, so a message costs the same however many sockets get it.
type inflater struct {
	mu    sync.Mutex
	known map[string][]byte
	size  int
}

func (f *inflater) inflate(packed []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if message, ok := f.known[string(packed)]; ok {
		return message, nil
	}
	// These are the four bytes that RFC 7692 has the sender strip, and then a final block.
	end := strings.NewReader("\x00\x00\xff\xff\x01\x00\x00\xff\xff")
	message, err := io.ReadAll(io.LimitReader(flate.NewReader(io.MultiReader(bytes.NewReader(packed), end)), maxMessage))
	if err != nil {
		return nil, fmt.Errorf("a message does not inflate: %w", err)
	}
	f.size += len(packed) + len(message)
	if f.known == nil || f.size > maxInflated {
		f.known, f.size = map[string][]byte{}, 0
	}
	f.known[string(packed)] = message
	return message, nil
}
