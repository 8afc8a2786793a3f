package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/auth"
)

// apiKeyName is what logs and metrics call each of [Config.APIKeys].
const apiKeyName = "api-key"

// A Key is an API key with limits.
type Key struct {
	// Name stands for the key in logs and metrics.
	Name string
	// Secrets are what a backend may send. Several are for rotation.
	Secrets []string
	// Can lists what the key may do, from push, task, read, control, token and metrics.
	Can []string
	// Channels, unless it is nil, limits the key's targets to these patterns. "@me" is every user
	// and "@all" everyone, and "*" includes neither.
	Channels []string
}

// keys returns every key. Its errors quote no secret.
func (c *Config) keys() (keys auth.Keys, err error) {
	if slices.ContainsFunc(c.APIKeys, isBlank) {
		return keys, errors.New("--api-key has an empty entry; remove it")
	}
	unlimited := &auth.Key{Name: apiKeyName, Can: auth.Everything}
	for _, secret := range c.APIKeys {
		keys.Add(secret, unlimited)
	}
	names := []string{apiKeyName}
	for i, k := range c.Keys {
		if slices.Contains(names, k.Name) {
			return keys, fmt.Errorf("keys[%d].name: %q is taken; choose another", i, k.Name)
		}
		names = append(names, k.Name)
		if err := k.addTo(&keys); err != nil {
			return keys, fmt.Errorf("keys[%d].%w", i, err)
		}
	}
	return keys, nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// addTo starts its errors with the field that is wrong.
func (k Key) addTo(keys *auth.Keys) error {
	if err := model.CheckName("name", k.Name); err != nil {
		return err
	}
	can, err := auth.ParsePermissions(k.Can)
	switch {
	case len(k.Secrets) == 0 || slices.ContainsFunc(k.Secrets, isBlank):
		return errors.New("key is missing; give key or key-file, and make one with: openssl rand -hex 32")
	case err != nil:
		return fmt.Errorf("can: %w", err)
	case k.Channels != nil && len(k.Channels) == 0:
		return errors.New("channels is empty; list patterns, or leave it out for a key that reaches every target")
	case k.Channels != nil && can&(auth.Control|auth.Token) != 0:
		return errors.New("can: control and token reach every user and channel, so a key with channels cannot have them; use a second key")
	}
	for _, text := range k.Channels {
		if err := model.CheckTargetPattern(text); err != nil {
			return fmt.Errorf("channels: %w", err)
		}
	}
	key := &auth.Key{Name: k.Name, Can: can, Scope: slices.Clone(k.Channels)}
	for _, secret := range k.Secrets {
		if taken := keys.Add(secret, key); taken != nil {
			return fmt.Errorf("key is the same as that of %q; give each its own", taken.Name)
		}
	}
	return nil
}
