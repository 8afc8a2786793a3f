package auth

import (
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/MicahParks/jwkset"
)

// maxSkipped is how many of a set's skipped keys are reported.
const maxSkipped = 20

// A skippedKey is an entry of a JWK Set that verifies no token.
type skippedKey struct {
	id, reason string
	level      slog.Level
}

// signingKeys reads each entry alone, since providers publish other kinds of key beside those that sign.
func signingKeys(entries []json.RawMessage) (keys []jwkset.JWK, skipped []skippedKey) {
	for _, text := range entries {
		var entry jwkset.JWKMarshal
		err := json.Unmarshal(text, &entry)
		skip := func(level slog.Level, reason any) {
			skipped = append(skipped, skippedKey{fmt.Sprintf("%.100s", entry.KID), fmt.Sprintf("%.200v", reason), level})
		}
		switch {
		case err != nil:
			skip(slog.LevelWarn, err)
		case entry.USE == jwkset.UseEnc:
			skip(slog.LevelInfo, "it is for encryption")
		case entry.KTY == jwkset.KtyOct:
			skip(slog.LevelWarn, "it is symmetric; give such a key as --token-secret")
		default:
			// Only the key itself verifies. The library would also check the certificate and its
			// thumbprints, which Auth0's older keys have in hex.
			entry.X5C, entry.X5T, entry.X5TS256, entry.X5U = nil, "", "", ""
			if key, err := jwkset.NewJWKFromMarshal(entry, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{}); err != nil {
				skip(slog.LevelWarn, err)
			} else {
				keys = append(keys, key)
			}
		}
	}
	return keys, skipped[:min(len(skipped), maxSkipped)]
}
