package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"
	"time"
)

const (
	linkLife = 10 * time.Minute
	// linksPerSecret bounds the memory of links, since the secrets are configured.
	linksPerSecret = 16
)

// Links lets a random code stand in for an API key, once, so that the key reaches no browser's
// history. They are in this process's memory alone. The zero value has none.
type Links struct {
	mu     sync.Mutex
	unused []link // oldest first
}

type link struct {
	digest  [sha256.Size]byte // of the code, so that the time of a search says nothing about it
	secret  string
	expires time.Time
}

// Issue returns a code of 128 bits for a key's secret. Past the limit, it ends that secret's oldest.
func (l *Links) Issue(secret string) (code string, expires time.Time) {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it cannot fail
	code, expires = hex.EncodeToString(random[:]), time.Now().Add(linkLife)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.unused = append(l.unused, link{sha256.Sum256([]byte(code)), secret, expires})
	var own []int
	for i, each := range l.unused {
		if each.secret == secret {
			own = append(own, i)
		}
	}
	if len(own) > linksPerSecret {
		l.unused = slices.Delete(l.unused, own[0], own[0]+1)
	}
	return code, expires
}

// Redeem ends a code, and returns its secret unless it is unknown or has expired.
func (l *Links) Redeem(code string) (secret string, ok bool) {
	digest := sha256.Sum256([]byte(code))
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.unused, func(each link) bool { return each.digest == digest })
	if i < 0 {
		return "", false
	}
	found := l.unused[i]
	l.unused = slices.Delete(l.unused, i, i+1)
	if time.Now().After(found.expires) {
		return "", false
	}
	return found.secret, true
}
