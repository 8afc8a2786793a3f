package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9/logging"

	"github.com/thump/thump/internal/cli"
	"github.com/thump/thump/server"
)

type serveCommand struct {
	server.Config

	APIKeyFile        string `group:"Secrets from files" name:"api-key-file" placeholder:"FILE" help:"Read --api-key from a file, one a line."`
	TokenSecretFile   string `group:"Secrets from files" placeholder:"FILE" help:"Read --token-secret from a file, one a line."`
	WebhookSecretFile string `group:"Secrets from files" placeholder:"FILE" help:"Read --webhook-secret from a file."`
	AMQPURLFile       string `group:"Secrets from files" name:"amqp-url-file" placeholder:"FILE" help:"Read --amqp-url from a file, one a line."`
	RedisURLFile      string `group:"Secrets from files" name:"redis-url-file" placeholder:"FILE" help:"Read --redis-url from a file."`

	LogFormat string     `group:"Logs" default:"text" enum:"text,json" help:"text or json, on standard error."`
	LogLevel  slog.Level `group:"Logs" default:"info" help:"debug, info, warn or error."`
}

func (*serveCommand) Help() string {
	return `With no flags this is a whole single node. With --amqp-url and --redis-url it is a part of a cluster.
Lists are comma separated. Durations are like 90s, 1h30m or 7d, and sizes like 64KiB.

Examples:

  thump serve
  thump serve --listen :8080 --allowed-origins https://app.example.com
  thump serve --amqp-url amqp://localhost --redis-url redis://localhost --api-key-file key --token-secret-file secret`
}

func (c *serveCommand) Run(ctx context.Context) error {
	if err := c.readSecrets(); err != nil {
		return err
	}
	for _, list := range []*[]string{&c.AMQPURLs, &c.APIKeys, &c.TokenSecrets, &c.PublicChannels, &c.PresenceChannels, &c.AllowedOrigins, &c.WebhookEvents} {
		*list = tidy(*list)
	}
	options := &slog.HandlerOptions{Level: c.LogLevel}
	c.Logger = slog.New(slog.NewTextHandler(os.Stderr, options))
	if c.LogFormat == "json" {
		c.Logger = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	logging.Disable() // the node logs an outage of Redis once, and go-redis at every try

	node, err := server.New(c.Config)
	if err != nil {
		return err
	}
	if len(c.AMQPURLs) == 0 {
		if err := cli.LeaveURL(c.DataDir, c.baseURL(node.AdminAddr())); err != nil {
			c.Logger.Warn("the other commands will need --url", "error", err)
		}
	}
	if c.LogFormat == "text" {
		c.printBanner(os.Stdout, node)
	}
	return node.Run(ctx)
}

// tidy drops the spaces and empty entries that people leave in a list.
func tidy(list []string) []string {
	for i, entry := range list {
		list[i] = strings.TrimSpace(entry)
	}
	return slices.DeleteFunc(list, func(entry string) bool { return entry == "" })
}

func (c *serveCommand) readSecrets() error {
	for _, secret := range []struct {
		flag, file string
		list       *[]string
		one        *string
	}{
		{flag: "--api-key", file: c.APIKeyFile, list: &c.APIKeys},
		{flag: "--token-secret", file: c.TokenSecretFile, list: &c.TokenSecrets},
		{flag: "--amqp-url", file: c.AMQPURLFile, list: &c.AMQPURLs},
		{flag: "--webhook-secret", file: c.WebhookSecretFile, one: &c.WebhookSecret},
		{flag: "--redis-url", file: c.RedisURLFile, one: &c.RedisURL},
	} {
		if secret.file == "" {
			continue
		}
		content, err := os.ReadFile(secret.file)
		lines := tidy(strings.Split(strings.TrimPrefix(string(content), "\uFEFF"), "\n"))
		switch {
		case err != nil:
			return fmt.Errorf("%s-file: %w", secret.flag, err)
		case len(lines) == 0:
			return fmt.Errorf("%s-file: %s is empty", secret.flag, secret.file)
		case secret.list != nil && len(*secret.list) > 0, secret.one != nil && *secret.one != "":
			return fmt.Errorf("%s and %[1]s-file are both given; keep one", secret.flag)
		case secret.list != nil:
			*secret.list = lines
		case len(lines) > 1:
			return fmt.Errorf("%s-file: %s has %d lines; it takes one", secret.flag, secret.file, len(lines))
		default:
			*secret.one = lines[0]
		}
	}
	return nil
}
