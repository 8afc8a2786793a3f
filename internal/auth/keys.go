// Package auth decides who is calling: a backend by its API key, a client by
// its token, a page by its origin. It knows nothing of connections or
// revocations; callers hold the claims against those.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"strings"
)

// Keys is a set of API keys. The zero value allows nobody.
type Keys struct {
	// Digests have one length, so comparing them does not give away a key's.
	digests [][sha256.Size]byte
}

// NewKeys returns the set of the given keys. Space around a key is not part of
// it, since a header cannot carry that, and a blank key is left out.
func NewKeys(keys []string) Keys {
	var k Keys
	for _, key := range keys {
		if key = strings.TrimSpace(key); key != "" {
			k.digests = append(k.digests, sha256.Sum256([]byte(key)))
		}
	}
	return k
}

// Allow reports whether an Authorization header bears one of the keys. It does
// not allocate, and its time does not depend on how close a guess is.
func (k Keys) Allow(authorizationHeader string) bool {
	scheme, key, _ := strings.Cut(authorizationHeader, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return false
	}
	var stack [256]byte
	given := sha256.Sum256(append(stack[:0], strings.TrimSpace(key)...))
	match := 0
	for i := range k.digests {
		match |= subtle.ConstantTimeCompare(k.digests[i][:], given[:])
	}
	return match == 1
}
