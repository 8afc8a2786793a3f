package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session"
	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/internal/transport/httpapi"
	"github.com/thump/thump/internal/transport/pusher"
)

// Check reports the first setting that [New] would refuse. It reads the certificate, and otherwise
// touches no address, broker or file, so it may run beside a node that has the same settings.
func (c Config) Check() error {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.generatesApp() {
		c.fillApp(auth.NewAppSecrets())
	}
	_, err := c.parse()
	return err
}

// parsed is the settings that the parts take in another form.
type parsed struct {
	tls      *tls.Config // nil without a certificate
	origins  auth.Origins
	policy   session.Policy
	webhooks events.Webhooks
	apps     *pusher.Apps
	rules    *model.ChannelRules
}

// parse checks every setting.
func (c *Config) parse() (p parsed, err error) {
	if err := cmp.Or(c.validate(), c.checkAddresses()); err != nil {
		return p, err
	}
	if p.tls, err = c.loadTLS(); err != nil {
		return p, err
	}
	if p.origins, err = auth.ParseOrigins(c.AllowedOrigins); err != nil {
		return p, fmt.Errorf("--allowed-origins: %w", err)
	}
	if p.policy, err = c.policy(); err != nil {
		return p, err
	}
	if c.WebhookURL != "" {
		secrets := slices.DeleteFunc(append([]string{c.WebhookSecret}, c.WebhookSecrets...), isBlank)
		webhook, err := events.NewStandardWebhook(c.WebhookURL, secrets, c.WebhookEvents)
		if err != nil {
			return p, err
		}
		p.webhooks = append(p.webhooks, webhook)
	}
	if p.rules, err = c.channelRules(); err != nil {
		return p, err
	}
	if p.apps, err = c.pusherApps(p.origins); err != nil {
		return p, err
	}
	p.webhooks = append(p.webhooks, p.apps.Webhooks()...)
	if p.apps.Any() {
		p.rules.Adjust = p.apps.AdjustRule
	}
	_, err = c.keys()
	return p, cmp.Or(err, c.checkTokens(), c.checkBackend())
}

// namespaceSyntax has no colon, so that no namespace's Redis keys can be another's.
var namespaceSyntax = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)

// validate checks what no other package does.
func (c *Config) validate() error {
	switch {
	case c.clustered() != (c.RedisURL != ""):
		return errors.New("a cluster needs both --amqp-url and --redis-url; give neither for a single node")
	case c.clustered() && len(c.APIKeys) == 0:
		return errors.New("a cluster node needs --api-key, the same on every node; make one with: openssl rand -hex 32")
	case !namespaceSyntax.MatchString(c.Namespace):
		return errors.New("--namespace must be 1 to 128 letters, digits, dots, dashes and underscores")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case c.drainDelay() < 0 || c.drainDelay() > 0 && c.drainDelay() >= c.Drain:
		return errors.New("--drain-delay must be shorter than --drain, which includes it")
	case c.MaxRetries < 0 || c.MaxRetries > model.MaxRetries:
		return fmt.Errorf("--max-retries must be from 0 to %d", model.MaxRetries)
	case c.RetryInterval > model.MaxDelay || c.TaskRetention > 10*model.MaxDelay:
		return errors.New("--retry-interval may be a year at most, and --task-retention ten")
	case c.MaxData > codec.MaxBody || 2*c.MaxData > c.MaxUnsent:
		return errors.New("--max-data may be 8MiB at most, and half of --max-unsent")
	}
	return cmp.Or(
		model.CheckName("--node-name", cmp.Or(c.NodeName, "unnamed")),
		atLeast("--drain", c.Drain, 0),
		atLeast("--max-token-ttl", c.MaxTokenTTL, time.Second),
		atLeast("--history-size", c.HistorySize, 0),
		atLeast("--history-ttl", c.HistoryTTL, time.Millisecond),
		atLeast("--history-bytes", c.HistoryBytes, 0),
		atLeast("--history-total-bytes", c.HistoryTotalBytes, 0),
		atLeast("--retry-interval", c.RetryInterval, 10*time.Millisecond),
		atLeast("--task-retention", c.TaskRetention, 0),
		atLeast("--max-tasks", c.MaxTasks, 0),
		atLeast("--timeline-ttl", c.TimelineTTL, 0),
		atLeast("--timeline-bytes", c.TimelineBytes, 1<<20),
		atLeast("--ping-interval", c.PingInterval, 10*time.Millisecond),
		atLeast("--max-connections", c.MaxConnections, 0),
		atLeast("--max-channels", c.MaxChannels, 1),
		atLeast("--max-data", c.MaxData, 1),
		atLeast("--max-client-message", c.MaxClientMessage, 1),
		atLeast("--client-rate", c.ClientRate, 1),
		atLeast("--client-burst", c.ClientBurst, 1),
		atLeast("--max-node-unsent", c.MaxNodeUnsent, 1),
		atLeast("--max-in-flight", c.MaxInFlight, httpapi.MinBudget),
	)
}

func atLeast[T cmp.Ordered](flag string, value, least T) error {
	if cmp.Less(value, least) {
		return fmt.Errorf("%s must be at least %v, not %v", flag, least, value)
	}
	return nil
}
