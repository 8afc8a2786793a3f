package native

import (
	"crypto/sha256"
	"encoding/base32"
)

// A connection's id is random, and ends in a hash of that and of its user. Any node can thus tell
// whose it is, and no user can leave another's connection out of a message.
const randomPart, hashPart = 16, 10

// connectionID makes the id of a user's connection from a random one.
func connectionID(random, user string) string {
	hash := sha256.Sum256([]byte(random[:randomPart] + user))
	return random[:randomPart] + base32.StdEncoding.EncodeToString(hash[:])[:hashPart]
}

func isConnectionOf(id, user string) bool {
	return len(id) == randomPart+hashPart && id == connectionID(id, user)
}
