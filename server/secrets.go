package server

import (
	"cmp"

	"github.com/thump/thump/internal/session/auth"
)

// fillSecrets gives a single node the secrets that its flags do not.
func (c *Config) fillSecrets() error {
	if c.clustered() || len(c.APIKeys) > 0 && len(c.TokenSecrets) > 0 {
		return nil
	}
	secrets, err := auth.EnsureSecrets(c.DataDir)
	if len(c.APIKeys) == 0 {
		c.APIKeys = []string{secrets.APIKey}
	}
	if len(c.TokenSecrets) == 0 {
		c.TokenSecrets = []string{secrets.TokenSecret}
	}
	return err
}

// generatesApp reports whether the node makes up a part of the flags' app.
func (c *Config) generatesApp() bool {
	return c.Pusher && !c.clustered() && (c.PusherAppID == "" || c.PusherKey == "" || c.PusherSecret == "")
}

// fillApp gives the flags' app what it lacks.
func (c *Config) fillApp(generated auth.AppSecrets) {
	c.PusherAppID, c.PusherKey = cmp.Or(c.PusherAppID, generated.ID), cmp.Or(c.PusherKey, generated.Key)
	c.PusherSecret = cmp.Or(c.PusherSecret, generated.Secret)
}
