package server

import (
	"errors"
	"fmt"
	"strings"

	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/internal/transport/pusher"
)

// A PusherApp is an app for Pusher's clients and SDKs.
type PusherApp struct {
	// ID is digits. The app's channel X is the channel "pusher:<ID>:X".
	ID string
	// Key is what clients connect with.
	Key string
	// Secrets sign for the backend. Several are for rotation, and the first signs webhooks.
	Secrets           []string
	ClientEvents      bool
	SubscriptionCount bool
	WebhookURL        string
	// WebhookEvents has Pusher's names. Nil is all.
	WebhookEvents []string
	// AllowedOrigins follows the field of the same name in [Config] if it is nil.
	AllowedOrigins []string
	// MaxConnections, unless it is zero, limits the app's connections to each node.
	MaxConnections int
}

func (c *Config) hasFlagApp() bool {
	return c.Pusher || c.PusherAppID+c.PusherKey+c.PusherSecret+c.PusherWebhookURL != "" || c.PusherClientEvents
}

func (c *Config) pusherApps(origins auth.Origins) (*pusher.Apps, error) {
	apps := new(pusher.Apps)
	if c.hasFlagApp() {
		if err := c.addFlagApp(apps, origins); err != nil {
			return nil, err
		}
	}
	for i, app := range c.PusherApps {
		settings := pusher.Settings{
			ID: app.ID, Key: app.Key, Secrets: app.Secrets, ClientEvents: app.ClientEvents, SubscriptionCount: app.SubscriptionCount,
			WebhookURL: app.WebhookURL, WebhookEvents: app.WebhookEvents, Origins: origins, MaxConnections: app.MaxConnections,
		}
		var err error
		if app.AllowedOrigins != nil {
			if settings.Origins, err = auth.ParseOrigins(app.AllowedOrigins); err != nil {
				return nil, fmt.Errorf("pusher-apps[%d].allowed-origins: %w", i, err)
			}
		}
		if err := apps.Add(settings); err != nil {
			return nil, fmt.Errorf("pusher-apps[%d].%w", i, err)
		}
	}
	return apps, nil
}

func (c *Config) addFlagApp(apps *pusher.Apps, origins auth.Origins) error {
	if c.PusherAppID == "" || c.PusherKey == "" || c.PusherSecret == "" {
		return errors.New("--pusher-app-id, --pusher-key and --pusher-secret go together, and --pusher-client-events and --pusher-webhook-url need them; " +
			"on a single node, --pusher generates them")
	}
	err := apps.Add(pusher.Settings{
		ID: c.PusherAppID, Key: c.PusherKey, Secrets: []string{c.PusherSecret},
		ClientEvents: c.PusherClientEvents, WebhookURL: c.PusherWebhookURL, Origins: origins,
	})
	switch {
	case err == nil:
		return nil
	case strings.HasPrefix(err.Error(), "id "):
		return fmt.Errorf("--pusher-app-%w", err)
	}
	return fmt.Errorf("--pusher-%w", err)
}
