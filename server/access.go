package server

import (
	"fmt"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session"
	"github.com/thump/thump/internal/session/auth"
)

func (c *Config) tokenConfig() auth.Config {
	return auth.Config{
		Secrets: c.TokenSecrets, JWKSURL: c.JWKSURL, Audience: c.TokenAudience, Issuer: c.TokenIssuer,
		AudienceClaim: c.TokenAudienceClaim, UserClaim: c.TokenUserClaim, ChannelsClaim: c.TokenChannelsClaim,
		ListSeparator: c.TokenListSeparator, Backdated: c.TokenBackdated, MaxTTL: c.MaxTokenTTL, Logger: c.Logger,
	}
}

func (c *Config) policy() (p session.Policy, err error) {
	if p.Public, err = model.ParsePatterns(c.PublicChannels); err != nil {
		return p, fmt.Errorf("--public-channels: %w", err)
	}
	if p.Presence, err = model.ParsePatterns(c.PresenceChannels); err != nil {
		return p, fmt.Errorf("--presence-channels: %w", err)
	}
	p.MaxConnections, p.MaxChannels, p.Rate, p.Burst = c.maxConnections(), c.MaxChannels, c.ClientRate, c.ClientBurst
	return p, nil
}

func (c *Config) checkTokens() error {
	config := c.tokenConfig()
	if !c.clustered() && len(config.Secrets) == 0 {
		config.Secrets = []string{"the one that a single node generates"}
	}
	return config.Check()
}
