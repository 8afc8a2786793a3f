package main

import (
	"fmt"
	"strings"

	"github.com/thump/thump/internal/cli/textlist"
)

// An entry of a list of secrets that is shorter than these is most likely a part of one that has a comma.
const (
	refusedPiece  = 4
	doubtfulPiece = 16
)

// A secretSetting is a flag and its -file. It has either a list or one value.
type secretSetting struct {
	flag, file string
	list       *[]string
	one        *string
}

// gatherSecrets checks the secrets that were given in lists, and reads those that are in files.
func (c *serveCommand) gatherSecrets() error {
	for _, s := range []secretSetting{
		{flag: "--api-key", file: c.APIKeyFile, list: &c.APIKeys},
		{flag: "--token-secret", file: c.TokenSecretFile, list: &c.TokenSecrets},
		{flag: "--amqp-url", file: c.AMQPURLFile, list: &c.AMQPURLs},
		{flag: "--webhook-secret", file: c.WebhookSecretFile, list: &c.WebhookSecrets},
		{flag: "--pusher-secret", file: c.PusherSecretFile, one: &c.PusherSecret},
		{flag: "--redis-url", file: c.RedisURLFile, one: &c.RedisURL},
	} {
		if s.list != nil {
			*s.list = textlist.Tidy(*s.list)
			if err := c.checkPieces(s.flag, *s.list); err != nil {
				return err
			}
		}
		if err := s.readFile(); err != nil {
			return err
		}
	}
	return nil
}

// checkPieces looks for a secret that was cut at a comma. Each piece would then be a secret by itself.
func (c *serveCommand) checkPieces(flag string, list []string) error {
	if len(list) < 2 {
		return nil
	}
	advice := fmt.Sprintf("a comma separates the entries of %s, so give one that has a comma in %[1]s-file", flag)
	for i, piece := range list {
		switch {
		case flag == "--amqp-url" && !strings.Contains(piece, "://"):
			return fmt.Errorf("%s: entry %d is no URL; a comma separates the entries, so write one in a password as %%2C", flag, i+1)
		case flag == "--amqp-url":
		case len(piece) < refusedPiece:
			return fmt.Errorf("%s: entry %d is under %d bytes, which is no secret; %s", flag, i+1, refusedPiece, advice)
		case len(piece) < doubtfulPiece:
			c.Logger.Warn(fmt.Sprintf("a short secret in a list works by itself; %s", advice), "entry", i+1)
		}
	}
	return nil
}

func (s secretSetting) readFile() error {
	if s.file == "" {
		return nil
	}
	lines, err := textlist.ReadFile(s.file)
	switch {
	case err != nil:
		return fmt.Errorf("%s-file: %w", s.flag, err)
	case s.list != nil && len(*s.list) > 0, s.one != nil && *s.one != "":
		return fmt.Errorf("%s and %[1]s-file are both given; keep one", s.flag)
	case s.list != nil:
		*s.list = lines
	case len(lines) > 1:
		return fmt.Errorf("%s-file: %s has %d lines; it takes one", s.flag, s.file, len(lines))
	default:
		*s.one = lines[0]
	}
	return nil
}
