package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A payload is a JSON string: the mark, the number of its push, and words that depend on the
// number. No server's own framing has the mark, so it can be found without parsing any.
const (
	mark            = '~'
	digits          = 8
	minPayload      = len(`"~"`) + digits
	maxPushes       = 10_000_000
	payloadVariants = 4096
)

type payloads struct {
	size  int
	words []byte
}

func newPayloads(size int) payloads {
	vocabulary := strings.Fields("order price score user item shipped paid open home away minute goal stock seat gate " +
		"late ready north south 17 204 3.5 86 1999 amber green total status update message")
	random := rand.New(rand.NewPCG(1, 1))
	p := payloads{size: size}
	for len(p.words) < size+payloadVariants {
		p.words = append(append(p.words, vocabulary[random.IntN(len(vocabulary))]...), ' ')
	}
	return p
}

func (p payloads) wordsOf(n int) []byte { return p.words[n*61%payloadVariants:][:p.size-minPayload] }

func (p payloads) append(dst []byte, n int) []byte {
	return fmt.Appendf(dst, `"%c%0*d%s"`, mark, digits, n, p.wordsOf(n))
}

// cut checks the first payload in a message, and returns its number and what follows it. The
// number is -1 if there is none.
func (p payloads) cut(message []byte) (n int, rest []byte, err error) {
	_, payload, found := bytes.Cut(message, []byte{mark})
	if !found {
		return -1, nil, nil
	}
	end := p.size - len(`"~"`)
	whole := len(payload) > end && payload[end] == '"'
	for i := 0; whole && i < digits; i++ {
		digit := payload[i] - '0'
		n, whole = n*10+int(digit), digit <= 9
	}
	if !whole || !bytes.Equal(payload[digits:end], p.wordsOf(n)) {
		return 0, nil, fmt.Errorf("a push arrived changed: %.300q", message)
	}
	return n, payload[end:], nil
}
